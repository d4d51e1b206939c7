"""The benchmark of gt4py.cartesian: GTScript stencils beside GT4Py's own backends."""
