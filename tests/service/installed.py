"""Builds and runs programs that use an installed stencild."""

import os
import subprocess


def build(source, folder, prefix):
    flags = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"]
    flags += [f"-DCMAKE_{language}_FLAGS=-Wall -Werror" for language in ("C", "CXX", "Fortran")]
    subprocess.run(["cmake", "-GNinja", "-S", source, "-B", folder, *flags], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)


def call(program, folder, daemon, **variables):
    environment = os.environ | {"STENCILD_ADDRESS": daemon.socket} | variables
    return subprocess.run([program], cwd=folder, env=environment, capture_output=True, text=True)
