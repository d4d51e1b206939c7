"""Print the seconds from a stencil's definition to its first result: cold.py STENCIL BACKEND."""

import sys
import time

from bench.cartesian import case

if __name__ == "__main__":
    start = time.perf_counter()
    case.Case(case.build(*sys.argv[1:]), (8, 8, 8)).run()
    print(time.perf_counter() - start)
