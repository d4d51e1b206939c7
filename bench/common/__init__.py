"""The programs, arguments and helpers that several benchmarks share."""
