"""Random programs in GT4Py's field view, and their meaning in NumPy."""
