"""Write the GPU benchmark to a folder, in a form that needs neither GT4Py nor ICON4Py.

Each program becomes NAME.stencil, and NAME.json describes its arguments for measure_gpu.py.
"""

import argparse
import json
import pathlib
import re
import shutil

from bench.common import cases, programs
from bench.common.flags import positive
from bench.common.paths import REPOSITORY

# The files of this package that measure_gpu.py imports, directly or not.
IMPORTED_FILES = [
    "bench/__init__.py",
    "bench/common/__init__.py",
    "bench/common/flags.py",
    "bench/common/seeded_arguments.py",
    "bench/common/torus_mesh.py",
    "bench/common/verdicts.py",
]


def export(name: str, levels: int, folder: pathlib.Path) -> None:
    program = cases.load(name)
    case = cases.Case(program, cells=32, levels=levels, allocator=None)
    lowered = case.lower(program)
    text = str(lowered.program)
    # A static flag may leave a field unused. Such a field must not count towards the bytes moved.
    words = set(re.findall(r"\w+", text.partition("{")[2]))
    recipes = [*case.recipes, *({"kind": "table", "name": table} for table in lowered.tables)]
    description = {
        "levels": levels,
        "horizontal": case.horizontal,
        "memory_bound": name not in programs.COMPUTE_BOUND_ON_GPU,
        "is_physics": name in programs.COMPUTE_BOUND,
        "parameters": [
            {**recipe, "used": parameter in words}
            for recipe, parameter in zip(recipes, lowered.program.parameters, strict=True)
        ],
    }
    (folder / f"{name}.stencil").write_text(text)
    (folder / f"{name}.json").write_text(json.dumps(description, indent=1))


def copy_scripts(folder: pathlib.Path) -> None:
    """Copy measure_gpu.py and what it imports, so that `python FOLDER/measure_gpu.py` works."""
    shutil.copy(pathlib.Path(__file__).with_name("measure_gpu.py"), folder)
    for file in IMPORTED_FILES:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / file, folder / file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--levels", type=positive, default=80, help="they are compiled in")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in programs.PROGRAMS:
        export(name, args.levels, args.folder)
    copy_scripts(args.folder)


if __name__ == "__main__":
    main()
