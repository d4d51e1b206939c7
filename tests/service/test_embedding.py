"""What `cmake --install` gives to programs in C++, C and Fortran."""

import ctypes

import numpy as np

import wire
from installed import build, call

EXAMPLES = wire.ROOT / "examples/embedding"
F32, F64 = 10, 11

GATHER = """
horizontal Cell;
local C2C(2);
stencil gather(f: f32[Cell], C2C: i32[Cell, C2C] -> Cell skip -1, n: i64, out: f32[Cell]) {
  out[Cell = 1:n + 1] = sum_over(f[C2C], C2C);
}
"""

FORTRAN_MESH = """
program mesh
  use stencild
  implicit none
  real, target :: f(3) = [1, 10, 100], out(3), wide(6)
  integer, target :: table(3, 2) = reshape([2, 1, 2, -1, 3, -1], [3, 2])
  type(stencil) :: gather
  integer :: stat
  call gather%load("absent.stencil", stat)
  print "(i0, 1x, a)", stat, stencild_error()
  call gather%load("gather.stencil")
  call gather%set("n", 3, stat)
  print "(i0, 1x, a)", stat, stencild_error()
  call gather%set("n", 3_8)
  call gather%bind("f", f)
  call gather%bind("C2C", table)
  call gather%bind("out", out)
  call gather%run()
  print "(3(i0, 1x))", nint(out)
  call gather%bind("out", wide(::2))
end program
"""

FORTRAN_KINDS = """
program kinds
  use stencild
  implicit none
  real, target :: single(1) = 1
  double precision, target :: double(1) = 1
  type(stencil) :: third
  integer :: stat
  call third%load("third.stencil", kind=kind(single))
  call third%bind("x", single)
  call third%run()
  call third%load("third.stencil")
  call third%bind("x", double)
  call third%run()
  print "(2(l1, 1x))", single == 1.0 / 3, double == 1d0 / 3
  call third%load("third.stencil", stat, kind=16)
  print "(i0, 1x, a)", stat, stencild_error()
end program
"""


def run_fortran(source, prefix, folder, daemon):
    (folder / "main.f90").write_text(source)
    (folder / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(main LANGUAGES Fortran)
        find_package(stencild REQUIRED COMPONENTS c)
        add_executable(main main.f90 ${stencild_FORTRAN_MODULE})
        target_link_libraries(main PRIVATE stencild::c)
    """)
    build(folder, folder / "build", prefix)
    return call(folder / "build/main", folder, daemon)


def test_the_examples_find_the_package_and_call_a_cached_stencil(prefix, tmp_path, start):
    build(EXAMPLES, tmp_path, prefix)
    daemon = start()
    for name in ("from_cpp", "from_c"):
        assert (
            call(tmp_path / name, EXAMPLES, daemon).stdout == "the centre has cooled from 8 to 4\n"
        )

    strict = {"STENCILD_STRICT": "yes"}
    assert "not in the cache" in call(tmp_path / "from_fortran", EXAMPLES, daemon, **strict).stderr
    daemon.control("compile", EXAMPLES / "diffuse.stencil", "--contiguous=horizontal")
    printed = call(tmp_path / "from_fortran", EXAMPLES, daemon, **strict).stdout
    assert np.loadtxt(printed.splitlines()).tolist() == [[0, 0, 1, 0], [0, 1, 4, 1], [0, 0, 1, 0]]


def test_fortran_alone_passes_tables_that_count_from_one(prefix, tmp_path, start):
    (tmp_path / "gather.stencil").write_text(GATHER)
    outcome = run_fortran(FORTRAN_MESH, prefix, tmp_path, start())
    missing, mistyped, sums = outcome.stdout.splitlines()
    assert missing.startswith("5 ")
    assert "absent.stencil" in missing
    assert mistyped == "3 'n' must be i64, not i32"
    assert sums.split() == ["10", "101", "10"]
    assert "'out' is not contiguous" in outcome.stderr


def test_fortran_chooses_the_type_real_by_its_kind(prefix, tmp_path, start):
    (tmp_path / "third.stencil").write_text(
        "horizontal I; stencil third(x: real[I]) { x = x / 3; }"
    )
    results, refusal = run_fortran(FORTRAN_KINDS, prefix, tmp_path, start()).stdout.splitlines()
    assert results.split() == ["T", "T"]
    assert refusal.startswith("3 ")
    assert "real" in refusal


def test_the_c_api_names_each_mistake_and_forgets_the_argument(prefix, start, monkeypatch):
    """This process has the Python package too, and so two copies of the client."""
    monkeypatch.setenv("STENCILD_ADDRESS", start().socket)
    api = ctypes.CDLL(next(prefix.glob("lib*/**/libstencild.so")))
    api.stencild_error.restype = ctypes.c_char_p
    stencil, path = ctypes.c_void_p(), bytes(EXAMPLES / "heat.stencil")
    f, total = (ctypes.c_double * 9)(*range(9)), ctypes.c_double()
    axes = (ctypes.c_int64 * 6)(0, 3, 3, 0, 3, 1)

    def error(code):
        return api.stencild_error().decode() if code else ""

    assert "null" in error(api.stencild_load(None, b"cpu", 0, ctypes.byref(stencil)))
    assert "a layout" in error(api.stencild_load(path, b"cpu", 3, ctypes.byref(stencil)))
    assert "abacus" in error(api.stencild_load(path, b"abacus", 0, ctypes.byref(stencil)))
    assert "null" in error(api.stencild_run(stencil, None))
    assert not error(api.stencild_load(path, b"cpu", 0, ctypes.byref(stencil)))
    assert not error(api.stencild_bind(stencil, b"total", F64, ctypes.byref(total), 0, None))
    assert "no parameter 'g'" in error(api.stencild_bind(stencil, b"g", F64, f, 2, axes))
    assert "bind it" in error(api.stencild_set(stencil, b"f", F64, f))
    for arguments, cause in [
        ((F32, f, 2, axes), "must be f64, not f32"),
        ((99, f, 2, axes), "not the number of a type"),
        ((F64, f, 1, axes), "must have 2 axes, not 1"),
        ((F64, None, 2, axes), "is null"),
        ((F64, f, 2, None), "are null"),
    ]:
        assert not error(api.stencild_bind(stencil, b"f", F64, f, 2, axes))
        assert cause in error(api.stencild_bind(stencil, b"f", *arguments))
        assert "'f' is missing" in error(api.stencild_run(stencil, None))
    assert not error(api.stencild_bind(stencil, b"f", F64, f, 2, axes))
    assert not error(api.stencild_run(stencil, None))
    assert total.value == 4
    api.stencild_free(stencil)
