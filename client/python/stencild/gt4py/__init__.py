"""Backends for gt4py.next.

from stencild.gt4py import cpu
program.with_backend(cpu)(...)
"""

from typing import Any

from gt4py.next.backend import Backend

from stencild._options import Options
from stencild.gt4py._allocator import CpuAllocator, GpuAllocator
from stencild.gt4py._executor import Executor
from stencild.gt4py._explain import explain
from stencild.gt4py._transforms import transforms_for

__all__ = ["cpu", "explain", "gpu", "make_backend", "reference"]


def make_backend(options: Options) -> Backend[Any]:
    """A backend that compiles with `options`, and allocates fields in `options.layout`."""
    on_gpu = options.backend == "cuda"
    allocator = GpuAllocator if on_gpu else CpuAllocator
    return Backend(
        name="stencild_gpu" if on_gpu else f"stencild_{options.backend}",
        executor=Executor(options),
        allocator=allocator(options.layout or ("horizontal" if on_gpu else "vertical")),
        transforms=transforms_for(options),
    )


#: Vectorised code on every core, for fields whose levels are contiguous.
cpu = make_backend(Options())

#: CUDA kernels, for CuPy fields whose horizontal dimension is contiguous.
gpu = make_backend(Options(backend="cuda"))

#: The interpreter that the compiler is tested against. It is slow.
reference = make_backend(Options(backend="reference"))
