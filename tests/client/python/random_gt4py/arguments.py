"""A program's arguments and tables, as NumPy arrays."""

import zlib

import numpy as np

from random_gt4py.tree import HALO, LEVELS, OFFSETS, POINTS

# What a parameter is filled with, by its role. All of it is exact in every type but for the halves.
CHOICES = {
    "x": np.arange(-8, 9) / 2,
    "y": np.arange(-8, 9) / 2,
    "base": [1, 2, 4],
    "exponent": [-2, -1, 0, 1, 2],
    "distance": [-1, 0, 1],
    "bound": range(-1, 8),
    "edge": range(2, 5),
}


def dice_for(seed, name):
    """Each name has its own, so a program that shrinks keeps the arguments that it still takes."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def shape_of(type_):
    """Every array has three axes: points, slots and levels. One that it lacks has length one."""
    return (
        POINTS.get(type_.location, 1),
        OFFSETS[type_.local].slots if type_.local else 1,
        LEVELS + 2 * HALO if type_.has_levels else 1,
    )


def argument(seed, name, type_):
    choices = [False, True] if type_.dtype == "bool" else CHOICES[name.split("_")[0]]
    return dice_for(seed, name).choice(choices, shape_of(type_)).astype(type_.dtype)


def table(seed, name):
    """An entry of -1 is a missing neighbour."""
    offset, dice = OFFSETS[name], dice_for(seed, name)
    entries = dice.integers(POINTS[offset.target], size=(POINTS[offset.rows], offset.slots))
    is_missing = offset.may_skip & (dice.random(entries.shape) < 0.25)
    return np.where(is_missing, -1, entries).astype(np.int32)


def is_static(seed, name):
    return dice_for(seed + 1, name).random() < 0.5
