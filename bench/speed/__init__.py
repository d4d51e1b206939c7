"""The benchmark of speed on a CPU, which `make bench-speed` runs.

It compares stencild with its *peers*, which are GT4Py's own backends gtfn and DaCe. It has six
parts, and `PARTS` in __main__.py names the module of each. That module has a function
`measure(args)`, which returns a `Findings`.
"""
