"""The GPU backend for NumPy's fields, which the stand-in driver takes for managed memory."""

import dataclasses

import stencild.gt4py
from stencild.gt4py._allocator import CpuAllocator

gpu = dataclasses.replace(stencild.gt4py.gpu, allocator=CpuAllocator("horizontal"))
