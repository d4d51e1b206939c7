"""Times the shallow-water example against NumPy, and periodic reads against reads of a halo."""
