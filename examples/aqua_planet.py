"""Writes the grid and the configuration that ICON4Py's driver needs for an aqua planet.

docs/guides/gt4py.md shows how to run the driver on them.
"""

import argparse
import functools
import json
import pathlib
import tomllib
from typing import Any

import grid_generator
from icon4py.model.atmosphere.diffusion.diffusion import DiffusionConfig
from icon4py.model.atmosphere.dycore.solve_nonhydro import NonHydrostaticConfig
from icon4py.model.common.config.options import ConfigOption, IconOption

SETTINGS = pathlib.Path(__file__).with_suffix(".toml")


def add_defaults(namelists: dict[str, Any], defaults: object) -> None:
    """Fill in the settings that `namelists` leaves out, since the driver demands all of them."""
    for attribute, option in ConfigOption.iter_from_config_class(type(defaults)):
        setting = option.icon_equivalent
        if not isinstance(setting, IconOption) or not setting.read_from_icon:
            continue
        namelist = functools.reduce(
            lambda outer, name: outer.setdefault(name, {}), setting.path, namelists
        )
        namelist.setdefault(setting.name, getattr(defaults, attribute))


def to_number(value: Any) -> Any:
    """Convert a NumPy scalar or a member of an enumeration, which JSON cannot hold."""
    return value.item() if hasattr(value, "item") else value.value


def write_inputs(folder: pathlib.Path, grid: str) -> None:
    files = tomllib.loads(SETTINGS.read_text())
    for defaults in (DiffusionConfig(), NonHydrostaticConfig()):
        add_defaults(files["NAMELIST_ICON_output_atm"], defaults)

    config = folder / "config"
    config.mkdir(parents=True, exist_ok=True)
    for name, namelists in files.items():
        with (config / f"{name}.json").open("w") as file:
            json.dump(namelists, file, indent=2, default=to_number)
    grid_generator.generate_grid(grid).to_netcdf(folder / "grid.nc")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path, help="where to write grid.nc and config/")
    parser.add_argument("--grid", default="R2B3", help="ICON's name for the resolution")
    arguments = parser.parse_args()
    write_inputs(arguments.folder, arguments.grid)
