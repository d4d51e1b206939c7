"""The benchmark of jobs and buffer transfers, which `make bench-jobs` runs."""
