"""The part `numpy`: programs of one line, beside NumPy on one thread."""
