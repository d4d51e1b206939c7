"""The benchmark of run time on a GPU.

export_gpu.py writes the programs to a folder, with a copy of measure_gpu.py. That copy then runs on
a host with a GPU, which needs neither GT4Py nor this repository.
"""
