"""The benchmark of compilation for a GPU, which `make bench-compile` runs."""
