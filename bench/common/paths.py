"""The root of the repository, from which the benchmarks find build/ and examples/."""

import pathlib

REPOSITORY = pathlib.Path(__file__).resolve().parents[2]
