"""The parts `cells` and `nodes`: how costs grow with the size of the grid and of the program."""
