"""Backends for gt4py.next.

from stencild.gt4py import cpu
program.with_backend(cpu)(...)
"""

# This comes first, so that its warning precedes any failure to import GT4Py's private names.
from stencild import _gt4py_versions  # noqa: F401

# isort: split
from typing import Any

from gt4py.next.backend import Backend

from stencild import _native
from stencild._options import Options
from stencild.gt4py._allocator import CpuAllocator, GpuAllocator
from stencild.gt4py._copies import share_compiled_programs
from stencild.gt4py._executor import Executor
from stencild.gt4py._explain import explain
from stencild.gt4py._lazy_decorators import remember_programs
from stencild.gt4py._transforms import transforms_for

__all__ = ["cpu", "explain", "gpu", "make_backend", "reference", "remember_programs", "sycl"]

share_compiled_programs()


def make_backend(options: Options) -> Backend[Any]:
    """A backend that compiles with `options`, and allocates fields in `options.layout`."""
    is_cuda = _native.takes_cuda_arrays(options.backend)
    allocator = GpuAllocator if is_cuda else CpuAllocator
    return Backend(
        name="stencild_gpu" if is_cuda else f"stencild_{options.backend}",
        executor=Executor(options),
        allocator=allocator(options.layout or _native.default_layout(options.backend)),
        transforms=transforms_for(options),
    )


#: Vectorised code on every core, for fields whose levels are contiguous.
cpu = make_backend(Options())

#: CUDA kernels, for CuPy fields whose horizontal dimension is contiguous.
gpu = make_backend(Options(backend="cuda"))

#: SYCL kernels, for NumPy fields, which each call copies to the device and back.
sycl = make_backend(Options(backend="sycl"))

#: The interpreter that the compiler is tested against. It is slow.
reference = make_backend(Options(backend="reference"))
