"""The benchmark of the daemon's cache hits, which `make bench-service` runs."""
