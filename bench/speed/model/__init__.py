"""The part `model`: ICON4Py's whole dynamical core, on stencild and on DaCe."""
