"""The Python package, installed outside the checkout."""

import os
import pathlib
import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import wire
from daemons import BIN

CONDA = pathlib.Path(os.environ.get("CONDA_ENV", wire.ROOT / "build-conda"))
EXAMPLES = wire.ROOT / "examples/embedding"
COOLED = "the centre has cooled from 8 to 4\n"

USE = """
import numpy, stencild
assert "site-packages" in stencild.__file__
double = stencild.compile("horizontal I; stencil s(f: f64[I], out: f64[I]) { out = 2 * f; }")
out = numpy.empty(3)
double(numpy.arange(3.0), out)
print(out)
"""

# Each of these brings its own gRPC, Protobuf, OpenSSL, OpenMP or C++ library, and uses it here.
USE_THE_OTHERS = """
import concurrent.futures, grpc, netCDF4, torch
from mpi4py import MPI
server = grpc.server(concurrent.futures.ThreadPoolExecutor(1))
echo = {"Echo": grpc.unary_unary_rpc_method_handler(lambda request, _: request)}
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Test", echo)])
server.add_insecure_port("unix:echo")
server.start()
assert grpc.insecure_channel("unix:echo").unary_unary("/Test/Echo")(b"hello") == b"hello"
server.stop(None)
netCDF4.Dataset("empty.nc", "w").close()
assert MPI.COMM_WORLD.allreduce(3) == 3
assert (torch.ones(500, 500) @ torch.ones(500, 500)).min() == 500
"""

USE_TOGETHER = """
ones, twos = torch.ones(1 << 22, dtype=torch.float64), torch.empty(1 << 22, dtype=torch.float64)
double(ones, twos)
assert twos.sum() == 1 << 23
try:
    stencild.compile("nonsense")
except stencild.ProgramError:
    files = {line.split("/")[-1] for line in open("/proc/self/maps")}
    print(*sorted(name.strip() for name in files if name.startswith(("libgomp", "libomp."))))
"""


@pytest.fixture
def wheel():
    (wheel,) = wire.ROOT.glob("dist/*.whl")
    return wheel


@pytest.fixture
def call(folder):
    """Runs a command with almost no environment. At the end it stops the daemon."""

    def call(*command, cwd=folder):
        alone = {"PATH": os.defpath, "HOME": folder, "OMPI_MCA_ess_singleton_isolated": "1"}
        return subprocess.check_output(command, cwd=cwd, env=alone, text=True)

    yield call
    call(folder / "venv/bin/stencilctl", "stop")


def install(folder, *packages, python=sys.executable):
    """Returns the folder of the new environment's programs."""
    subprocess.run([python, "-m", "venv", folder / "venv"], check=True)
    pip = [folder / "venv/bin/pip", "install", "--quiet"]
    subprocess.run([*pip, "numpy", *packages], check=True, cwd=folder)
    return folder / "venv/bin"


def test_auditwheel_agrees_with_its_tag_and_it_fits_on_pypi(wheel):
    assert wheel.name.endswith("-cp312-abi3-manylinux_2_28_x86_64.whl")
    assert wheel.stat().st_size < 100e6
    report = " ".join(
        subprocess.check_output([BIN / "auditwheel", "show", wheel], text=True).split()
    )
    (glibc,) = re.findall(r'following platform tag: "manylinux_2_(\d+)_x86_64"', report)
    assert int(glibc) <= 28


def test_it_holds_no_path_of_its_build_environment(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assert [name for name in archive.namelist() if bytes(CONDA) in archive.read(name)] == []


@pytest.mark.parametrize("source", ["wheel on 3.12", "wheel on 3.13", "git"])
def test_it_brings_the_daemon_and_runs_a_stencil(source, wheel, call, folder, stencil_file):
    """`git` installs the last commit."""
    if source == "git":
        programs = install(folder, f"git+{wire.ROOT.as_uri()}")
    else:
        create = ["micromamba", "create", "--yes", "--quiet", "--channel=conda-forge"]
        version = source.split()[-1]
        subprocess.run([*create, "--prefix", folder / "python", f"python={version}"], check=True)
        programs = install(folder, wheel, python=folder / "python/bin/python")
    assert call(programs / "python", "-c", USE) == "[0. 2. 4.]\n"
    assert "compilations: 1\n" in call(programs / "stencilctl", "stats")
    assert call(programs / "stencilctl", "stop") == "the daemon has stopped\n"
    assert "cache: miss" in call(programs / "stencilctl", "compile", stencil_file())
    assert call(programs / "stencild", "--version").startswith("stencild ")


def test_it_shares_a_process_with_grpcio_pytorch_netcdf4_and_mpi4py(wheel, call, folder):
    # Most of PyTorch's dependencies are for GPUs, and take gigabytes. conda-forge has it without.
    create = ["micromamba", "create", "--yes", "--quiet", "--channel=conda-forge"]
    subprocess.run([*create, "--prefix", folder / "venv", "python=3.12", "pytorch-cpu"], check=True)
    pip = [folder / "venv/bin/pip", "install", "--quiet"]
    subprocess.run([*pip, wheel, "grpcio", "netCDF4", "mpi4py"], check=True)
    # This PyTorch links LLVM's OpenMP. That can stand in for GCC's, but not the other way round.
    for script, openmp in [
        (USE_THE_OTHERS + USE, "libomp.so"),
        (USE + USE_THE_OTHERS, "libgomp.so.1 libomp.so"),
    ]:
        printed = call(folder / "venv/bin/python", "-c", script + USE_TOGETHER)
        assert printed == f"[0. 2. 4.]\n{openmp}\n"


@pytest.mark.parametrize(("extra", "version"), [("cuda", "13.0"), ("cuda12", "12.9")])
def test_an_extra_brings_nvrtc(extra, version, wheel, call, folder, stencil_file):
    control = install(folder, f"{wheel}[{extra}]") / "stencilctl"
    assert f"NVRTC {version}" in call(control, "backends")
    assert "registers" in call(
        control, "compile", stencil_file(), "--backend=cuda", "--target=sm_90"
    )


def test_c_and_fortran_programs_build_against_the_package(wheel, call, folder):
    programs = install(folder, wheel)
    prefix = call(programs / "python", "-c", "import stencild; print(stencild.__path__[0])").strip()
    call("cmake", "-S", EXAMPLES, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", "build")
    assert call(folder / "build/from_c", cwd=EXAMPLES) == COOLED
    assert " 0.0 1.0 4.0 1.0\n" in call(folder / "build/from_fortran", cwd=EXAMPLES)


# $1 is the new root. It has the C library of RHEL 8, and nothing else of this host but devices.
ENTER = """
mount -t proc proc "$1/proc"
mount --rbind /dev "$1/dev"
root=$1
shift
exec env -i HOME=/work LD_LIBRARY_PATH=/lib64 "$(command -v chroot)" "$root" "$@"
"""


def test_it_runs_under_the_loader_and_libraries_of_glibc_2_28(wheel, folder, stencil_file):
    root = folder / "root"
    for name in ("dev", "proc", "tmp", "work"):
        (root / name).mkdir(parents=True)
    (sysroot,) = CONDA.glob("*/sysroot")
    subprocess.run(["cp", "-a", sysroot / "lib64", root], check=True)
    # The manylinux standard promises these too, and netCDF4's wheel needs them all.
    for name in ("libgcc_s.so.1", "libstdc++.so.6", "libz.so.1"):
        subprocess.run(["cp", CONDA / "lib" / name, root / "lib64"], check=True)
    pip = [BIN / "pip", "install", "--quiet", "--no-deps", "--target", root / "site"]
    tags = ["--only-binary=:all:", "--platform=manylinux_2_28_x86_64"]
    subprocess.run([*pip, *tags, wheel, "netCDF4"], check=True)

    (compiler,) = CONDA.glob("bin/*-conda-linux-gnu-gcc")
    package = root / "site/stencild"
    flags = [
        f"-I{package}/include",
        f"-L{package}/lib",
        "-lstencild",
        "-Wl,-rpath,/site/stencild/lib",
    ]
    subprocess.run([compiler, EXAMPLES / "from_c.c", *flags, "-o", root / "from_c"], check=True)
    subprocess.run(["cp", EXAMPLES / "diffuse.stencil", root], check=True)
    (root / "s.stencil").write_text(
        "horizontal I; stencil s(f: f64[I], out: f64[I]) { out = exp(f) + sin(f); }"
    )
    np.save(root / "f.npy", np.arange(100.0))

    def inside(*command):
        enter = ["unshare", "--mount", "sh", "-euc", ENTER, "sh", root]
        return subprocess.check_output([*enter, *command], text=True)

    control = "/site/stencild/bin/stencilctl"
    assert "release version 2.28" in inside("/lib64/libc.so.6")
    try:
        assert inside("/from_c") == COOLED
        inside(control, "run", "s.stencil", "--in=f=f.npy", "--out=out=once.nc:f")
        inside(control, "run", "s.stencil", "--in=f=f.npy", "--out=out=job.npy", "--remote")
        (root / "copy.stencil").write_text(stencil_file(0).read_text())
        inside(control, "run", "copy.stencil", "--in=f=once.nc", "--out=out=here.npy")
    finally:
        inside(control, "stop")
    expected = np.exp(np.arange(100.0)) + np.sin(np.arange(100.0))
    for name in ("here.npy", "job.npy"):
        np.testing.assert_allclose(np.load(root / name), expected, rtol=1e-15)
