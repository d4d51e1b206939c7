"""deploy/Containerfile, and the Debian package within it. It needs no registry."""

import json
import os
import pathlib
import subprocess
import zipfile

import numpy as np
import pytest

import wire

# What tells this host where its packages come from.
SETTINGS = ["/etc/apt/apt.conf.d", "/etc/pip.conf", "/usr/local/share/ca-certificates"]

# The image's own command, its own health check, and then a client.
SERVE = """
{entrypoint} 2>/tmp/log &
for _ in $(seq 100); do {health} >/dev/null 2>&1 && break; sleep 0.1; done
{health} >/dev/null
{client}
kill -TERM $!
wait $!
if {health} 2>/dev/null; then exit 1; fi
"""


class Buildah:
    def __init__(self, folder):
        self.command = ["buildah", "--storage-driver=vfs"]
        self.command += [f"--root={folder}/root", f"--runroot={folder}/run"]
        self.environment = os.environ | {"BUILDAH_ISOLATION": "chroot"}

    def __call__(self, *arguments):
        command = [*self.command, *map(str, arguments)]
        return subprocess.check_output(command, env=self.environment, text=True).strip()

    def configuration(self, image):
        return json.loads(self("inspect", "--type=image", image))["Docker"]["config"]

    def shell(self, image, script, *flags):
        container = self("from", "--pull-never", image)
        try:
            return self("run", *flags, container, "sh", "-euc", script)
        finally:
            self("rm", container)

    def serve(self, image, client, folder):
        configuration = self.configuration(image)
        script = SERVE.format(
            entrypoint=" ".join(configuration["Entrypoint"]),
            health=" ".join(configuration["Healthcheck"]["Test"][1:]),
            client=client,
        )
        folder.chmod(0o777)
        return self.shell(image, script, f"--volume={folder}:/mnt", "--workingdir=/mnt")


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    """It has the images `base`, `cpu` and `cuda`."""
    folder = tmp_path_factory.mktemp("buildah")
    buildah = Buildah(folder)
    hooks = [
        f"--setup-hook=cp -r --parents {path} $1"
        for path in SETTINGS
        if pathlib.Path(path).exists()
    ]
    base = folder / "base.tar"
    subprocess.run(["mmdebstrap", "-q", "--variant=minbase", *hooks, "bookworm", base], check=True)
    container = buildah("from", "scratch")
    buildah("add", "--quiet", container, base)
    buildah("commit", "--quiet", "--rm", container, "base")
    for target in ("cpu", "cuda"):
        flags = ["--layers", "--format=docker", "--pull-never", "--build-arg=BASE=localhost/base"]
        flags += [
            f"--file={wire.ROOT}/deploy/Containerfile",
            f"--target={target}",
            f"--tag={target}",
        ]
        print(buildah("build", *flags, wire.ROOT))
    yield buildah
    buildah("rmi", "--all", "--force")


def test_the_image_compiles_and_runs_without_root(buildah, folder, stencil_file):
    np.save(folder / "f.npy", np.arange(3.0))
    run = f"stencilctl run {stencil_file(5).name} --in f=f.npy"
    client = f"id -u; {run} --out out=here.npy; {run} --out out=job.npy --remote; stencilctl doctor"
    printed = buildah.serve("cpu", client + "; grep compiled /tmp/log", folder).splitlines()
    assert printed[0] == "10001"
    assert json.loads(printed[-1])["label"].startswith("s for cpu")
    for name in ("here.npy", "job.npy"):
        assert np.load(folder / name).tolist() == [5, 6, 7]


def test_the_cuda_image_compiles_for_a_gpu_without_one(buildah, folder, stencil_file):
    client = f"stencilctl --json compile {stencil_file().name} --backend cuda --target sm_90"
    kernels = json.loads(buildah.serve("cuda", client, folder))["kernels"]
    assert {each["symbol"]: each["registers"] for each in kernels}["stencild_kernel_0"] > 0


def test_systemd_accepts_the_packages_unit_and_its_command_serves(buildah):
    script = """
        apt-get update -qq && apt-get install -y -qq --no-install-recommends systemd >/dev/null 2>&1
        systemd-analyze verify stencild.service 2>&1
        command=$(sed -n 's/^ExecStart=//p' /lib/systemd/system/stencild.service)
        env -i setpriv --reuid=stencild --regid=stencild --clear-groups $command >/tmp/log 2>&1
        setpriv --reuid=nobody stencilctl health
        stencilctl stop
    """
    printed = buildah.shell("cpu", script, "--user=0")
    assert printed == "status: serving\nthe daemon has stopped"


def test_the_wheels_programs_need_no_package(buildah, folder, stencil_file):
    (wheel,) = wire.ROOT.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    np.save(folder / "f.npy", np.arange(3.0))
    script = f"""
        chmod +x site/stencild/bin/*
        ldd site/stencild/_native*.so | grep 'not found' && exit 1
        site/stencild/bin/stencilctl run {stencil_file(2).name} --in f=f.npy --out out=out.npy
        site/stencild/bin/stencilctl stop
    """
    buildah.shell("base", script, f"--volume={folder}:/mnt", "--workingdir=/mnt")
    assert np.load(folder / "out.npy").tolist() == [2, 3, 4]
