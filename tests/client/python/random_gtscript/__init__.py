"""Random GTScript stencils, and a plain NumPy evaluation of them."""
