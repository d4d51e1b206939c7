"""The GPU backend with NumPy fields, which the stand-in CUDA driver treats as managed memory."""

import dataclasses

import stencild.gt4py
from stencild.gt4py._allocator import CpuAllocator

gpu = dataclasses.replace(stencild.gt4py.gpu, allocator=CpuAllocator("horizontal"))
