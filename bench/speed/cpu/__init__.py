"""The part `cpu`: each program's run time and compile time, beside those of the peers."""
