"""Write the GPU benchmark to a folder, in a form that needs neither GT4Py nor ICON4Py.

Each program becomes NAME.stencil, and NAME.json describes its arguments for measure_gpu.py.
"""

import argparse
import json
import pathlib
import re
import shutil

import cases
import programs
from flags import positive

SCRIPTS = ["flags.py", "measure_gpu.py", "recipes.py", "torus.py", "verdicts.py"]


def export(name: str, levels: int, folder: pathlib.Path) -> None:
    program = cases.load(name)
    case = cases.Case(program, cells=32, levels=levels, allocator=None)
    lowered = case.lower(program)
    text = str(lowered.program)
    # A static flag may leave a field without a use, and then no byte of it moves.
    words = set(re.findall(r"\w+", text.partition("{")[2]))
    recipes = [*case.recipes, *({"kind": "table", "name": table} for table in lowered.tables)]
    description = {
        "levels": levels,
        "horizontal": case.horizontal,
        "memory_bound": name not in programs.COMPUTE_BOUND,
        "parameters": [
            {**recipe, "used": parameter in words}
            for recipe, parameter in zip(recipes, lowered.program.parameters, strict=True)
        ],
    }
    (folder / f"{name}.stencil").write_text(text)
    (folder / f"{name}.json").write_text(json.dumps(description, indent=1))


def copy_scripts(folder: pathlib.Path) -> None:
    for script in SCRIPTS:
        shutil.copy(pathlib.Path(__file__).with_name(script), folder)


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
