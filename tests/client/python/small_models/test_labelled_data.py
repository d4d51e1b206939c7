"""NetCDF files that keep their coordinates and attributes, and xarray's arrays as arguments."""

import json
import subprocess
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import stencild

STEP = """
horizontal y, x;
stencil step(n: i32, dt: f64, h: f64[y, x], next: f64[y, x], t: f64[], done: bool[]) {
  next = h + f64(n), t = t + dt * f64(n), done = n >= 5;
}"""
DIFFERENCE = """
horizontal y, x;
stencil difference(h: real[y, x], dh: real[y, x]) { dh = h[x + 1] - h[x - 1]; }"""
H = np.arange(30.0).reshape(2, 3, 5)
STEPS = "step.stencil --step-number n=1 --set dt=1800 --set t=7 --swap h=next --in h=in.nc"


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("step.stencil").write_text(STEP)
    Path("difference.stencil").write_text(DIFFERENCE)
    x = np.arange(5.0) * 10
    data = xr.Dataset(
        {
            "h": (("time", "y", "x"), H, {"units": "m", "grid_mapping": "crs", "flags": [1, 2]}),
            "crs": ((), 0, {"grid_mapping_name": "mercator"}),
            "x_bounds": (("x", "side"), np.stack([x - 5, x + 5], axis=1)),
        },
        {
            "time": np.array(["2020-01-01", "2020-01-02"], "datetime64[ns]"),
            "y": ["south", "middle", "north"],
            "x": ("x", x, {"units": "km", "bounds": "x_bounds"}),
            "lat": (("y", "x"), H[0] / 10, {"units": "degrees_north"}),
            "height": 2.0,
        },
        {"title": "A \N{SNOWMAN} test", "source": "a model"},
    )
    packed = {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -1}
    data.to_netcdf("in.nc", encoding={"h": packed})
    return data


def run(flags, status=0):
    command = [Path(sys.executable).with_name("stencilctl"), "run", *flags.split()]
    outcome = subprocess.run(command, capture_output=True, text=True)
    assert outcome.returncode == status, outcome.stderr
    return outcome


@pytest.fixture(params=["", "--remote", "--backend cuda", "--remote --backend cuda"])
def place(request):
    return request.param


def test_an_output_has_the_attributes_and_coordinates_of_its_input(source):
    run(f"{STEPS} --select time=-1 --steps 2 --out h=out.nc")
    out = xr.load_dataset("out.nc")
    xr.testing.assert_equal(out.h, source.h.isel(time=1, drop=True) + 3)
    assert (out.h.units, out.h.grid_mapping, list(out.h.attrs["flags"])) == ("m", "crs", [1, 2])
    assert (out.h.encoding["dtype"], out.h.encoding.get("scale_factor")) == ("f8", None)
    assert (out.x.attrs, out.lat.attrs) == (source.x.attrs, source.lat.attrs)
    assert_array_equal(out.x_bounds, source.x_bounds)
    assert (out.crs.grid_mapping_name, out.title) == ("mercator", source.title)


def test_a_derived_field_gets_the_coordinates_inside_the_halo_and_the_time(source):
    run(
        "difference.stencil --real f32 --select time=1 --in h=in.nc --start h=0,-1 "
        "--out dh=out.nc --shape dh=3,3"
    )
    out = xr.load_dataset("out.nc")
    inner = source.isel(time=1, x=slice(1, 4)).drop_vars("height")
    xr.testing.assert_equal(out.dh, xr.full_like(inner.h, 2))
    assert_array_equal(out.x_bounds, inner.x_bounds)
    assert (out.dh.dtype, out.dh.attrs) == ("f4", {"grid_mapping": "crs"})


def test_staggered_fields_keep_their_own_axes():
    Path("both.stencil").write_text(
        "horizontal I; stencil f(h: f64[I], u: f64[I]) { h = u, u = h; }"
    )
    data = xr.Dataset({"h": ("x", [1.0, 2]), "u": ("xu", [3.0, 4])}, {"x": [1, 3], "xu": [0, 2]})
    data.to_netcdf("c.nc")
    run("both.stencil --dim I=x,xu --in h=c.nc --in u=c.nc --out h=out.nc --out u=out.nc")
    xr.testing.assert_equal(xr.load_dataset("out.nc"), data.copy(data={"h": [3, 4], "u": [1, 2]}))


def test_snapshots_get_the_programs_time_and_end_with_the_run(place):
    flags = "--steps 99 --until done --snapshots h=out.nc --snapshots-every 2 --series t=out.nc"
    result = json.loads(run(f"{STEPS} --select time=1 {flags} --time t --json {place}").stdout)
    assert (result["completed_steps"], result["condition_met"]) == (5, True)
    out = xr.load_dataset("out.nc")
    assert_array_equal(out.time, np.array(["2020-01-02T01:30", "2020-01-02T05:00"], "datetime64"))
    assert_array_equal(out.h, [H[1] + 3, H[1] + 10])
    assert_array_equal(out.step, [1, 2, 3, 4, 5])


def test_snapshots_count_seconds_or_steps_if_no_input_has_a_date():
    np.save("h.npy", H[0])
    flags = f"{STEPS.replace('in.nc', 'h.npy')} --steps 4 --snapshots-every 2"
    run(f"{flags} --snapshots h=seconds.nc --time dt")
    time = xr.load_dataset("seconds.nc").time
    assert (list(time), time.units, time.axis) == ([3600, 7200], "s", "T")
    run(f"{flags} --snapshots h=steps.nc")
    steps = xr.load_dataset("steps.nc").snapshot
    assert (list(steps), steps.axis) == ([2, 4], "T")


def test_a_run_warns_or_stops_and_saves_once_a_series_is_not_finite(place):
    flags = f"{STEPS.replace('1800', '4e307')} --select time=0 --steps 9 --series t --out h=h.npy"
    message = "the series 't' is not finite after step 3"
    assert message in run(f"{flags} {place}").stderr
    assert_array_equal(np.load("h.npy"), H[0] + 45)
    stopped = run(f"{flags} {place} --stop-if-not-finite --json", status=1)
    assert message in stopped.stderr
    assert json.loads(stopped.stdout)["not_finite"] == {"step": 3, "name": "t"}
    assert_array_equal(np.load("h.npy"), H[0] + 6)


def test_a_rerun_replaces_its_own_file_unless_somebody_has_changed_that():
    flags = f"{STEPS} --select time=0 --snapshots h=out.nc --steps"
    run(f"{flags} 2")
    run(f"{flags} 3")
    assert xr.load_dataset("out.nc").h.shape == (3, 3, 5)
    with netCDF4.Dataset("out.nc", "a") as file:
        file["h"].units = "ft"
    assert "add --overwrite" in run(f"{flags} 4", status=1).stderr
    assert "may turn out otherwise" in run(f"{flags} 3 --until done", status=1).stderr
    assert xr.load_dataset("out.nc").h.units == "ft"


def test_metadata_that_cannot_be_copied_is_left_out_with_a_warning():
    with netCDF4.Dataset("odd.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("y", 3), file.createDimension("x", 5)
        file.createVariable("h", "f8", ("y", "x"))[:] = H[0]
        file.createVariable("x", "f8")[:] = 1
        file.createVariable("step", "f8")[:] = 6
        file["h"].setncatts({"NAME": "depth", "units": "m", "coordinates": "step"})
    flags = STEPS.replace("in.nc", "odd.nc")
    warnings = run(f"{flags} --out h=b.nc").stderr
    assert "the coordinate 'x' is not copied" in warnings
    assert "the attribute 'NAME' is not copied" in warnings
    run(f"{flags} --series t=b.nc")
    assert xr.load_dataset("b.nc").h.attrs == {"units": "m"}


def test_the_date_is_that_of_the_state_and_is_unpacked(source):
    Path("f.stencil").write_text(
        "horizontal y, x; stencil f(dt: f64, ground: f64[y, x], h: f64[y, x]) { h = h + ground; }"
    )
    time = {
        "dtype": "i2",
        "scale_factor": 0.5,
        "add_offset": 100,
        "units": "hours since 2020-01-01",
    }
    source.to_netcdf("packed.nc", encoding={"time": time | {"_FillValue": 999}})
    source.h.isel(time=0).assign_coords(time=np.datetime64("1979-01-01")).to_netcdf("ground.nc")
    run(
        "f.stencil --set dt=3600 --in ground=ground.nc:h --in h=packed.nc --select time=1 "
        "--snapshots h=out.nc --time dt"
    )
    assert xr.load_dataset("out.nc").time == np.datetime64("2020-01-02T01:00")


def test_a_variable_does_not_take_another_variables_time():
    flags = "difference.stencil --in h=in.nc --start h=0,-1 --shape dh=3,3"
    run(f"{flags} --select time=0 --out dh=out.nc:first")
    assert "another one of that name" in run(f"{flags} --select time=1 --out dh=out.nc").stderr
    with netCDF4.Dataset("out.nc") as file:
        assert (file["first"].coordinates, file["dh"].coordinates) == ("lat time", "lat")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "as with --select time=0"),
        ("--select time=2", "it has 2 entries along 'time', and no entry 2"),
        ("--select time=0 --select level=1", "no variable that is read has that dimension"),
        ("--select time=noon", "'noon' is not the index of an entry"),
        ("--select time=0 --until t", "name a parameter of the type bool[]"),
        ("--select time=0 --snapshots h=h.npy --time dt", "snapshots in a NetCDF file"),
        ("--select time=0 --snapshots h=h.nc --time h", "holds a single number"),
        ("--select time=0 --real f32", "never uses the type 'real'"),
    ],
)
def test_wrong_flags_are_refused(flags, message):
    assert message in run(f"{STEPS} --out h=out.nc {flags}", status=1).stderr
    assert not Path("out.nc").exists()


def test_an_output_cannot_replace_one_of_several_times():
    assert (
        "applies only to inputs" in run(f"{STEPS} --select time=0 --out h=in.nc", status=1).stderr
    )


def test_a_data_array_can_have_a_halo_and_a_dataset_is_refused(source):
    stencil, out = stencild.compile(DIFFERENCE), np.zeros((3, 3))
    stencil(stencild.Field(source.h[0].T, start=(-1, 0)), out)
    assert_array_equal(out, np.full((3, 3), 2))
    with pytest.raises(stencild.ArgumentError, match="Dataset"):
        stencil(source, out)


def test_a_data_array_is_bound_by_the_names_of_its_dimensions(client):
    stencil = stencild.compile("horizontal y, x; stencil f(a: f64[y, x], b: f64[y, x]) { b = -a; }")
    with xr.open_dataset("in.nc", cache=False) as data:
        a, b = data.h.isel(time=0), data.h.isel(time=1).transpose()
        stencil(a, b)
    assert_array_equal(b, -H[0].T)
    with pytest.raises(stencild.ArgumentError, match="the array has no axis called x"):
        stencil(a.rename(x="lon"), b)

    buffer = client.upload(a)
    assert buffer.dimensions == ("y", "x")
    client.overwrite(buffer, b)
    assert_array_equal(client.download(buffer), -H[0])
