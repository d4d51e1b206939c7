"""The benchmark of run time on a GPU, beside gtfn and DaCe. It needs a GPU and CuPy."""
