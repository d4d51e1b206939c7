"""Copy the Python packages that the bundle needs, with their dependencies, to a folder."""

import importlib.metadata
import pathlib
import shutil
import sys

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

NEEDED = ["gt4py", "icon4py-driver", "netcdf4", "pytest", "tqdm", "xarray"]
# ICON4Py's driver imports these without declaring them.
NEEDED += ["icon4py-atmosphere-microphysics", "icon4py-atmosphere-tracer-advection"]
# The host has the first three, and check_model.py does without the last.
LEFT_OUT = {"cmake", "ninja", "numpy", "serialbox4py"}
UNUSED_FOLDERS = {"..", "__pycache__", "tests"}


def with_dependencies(names):
    found = set()
    waiting = list(names)
    while waiting:
        name = canonicalize_name(waiting.pop())
        if name not in found | LEFT_OUT:
            found.add(name)
            for each in map(Requirement, importlib.metadata.requires(name) or []):
                if each.marker is None or each.marker.evaluate({"extra": ""}):
                    waiting.append(each.name)
    return found


def copy(name, folder):
    for file in importlib.metadata.files(name):
        if UNUSED_FOLDERS.isdisjoint(file.parts):
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file.locate(), folder / file)


if __name__ == "__main__":
    for package in with_dependencies(NEEDED):
        copy(package, pathlib.Path(sys.argv[1]))
