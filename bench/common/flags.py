"""Argument types for the benchmarks' command-line flags."""

import argparse


def positive(text: str) -> int:
    if int(text) <= 0:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)
