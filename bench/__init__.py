"""The benchmarks of stencild. Run each from the repository's root, or through `make bench`.

| Command                       | What it measures                                 |
|-------------------------------|--------------------------------------------------|
| `python -m bench.speed`       | Run time and compile time on a CPU, in six parts |
| `python -m bench.gpu_compile` | Compile time and register use for a GPU          |
| `python -m bench.gpu_traffic` | The bytes that the kernels would move on a GPU   |
| `python -m bench.gpu_run`     | Run time on a GPU, which it needs                |
| `python -m bench.jobs`        | The memory, time and transfer rate of jobs       |
| `python -m bench.service`     | The rate and latency of the daemon's cache hits  |

`bench.common` holds the programs that they measure, and the helpers that they share.
"""
