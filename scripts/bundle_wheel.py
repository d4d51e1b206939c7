"""Turns a wheel that was built in the conda environment into one for any Linux with glibc 2.28.

    python scripts/bundle_wheel.py WHEEL FOLDER

Run it in that environment. It copies the shared libraries that the wheel needs into the package.
`auditwheel repair` cannot do this job, because conda's libraries need a newer libstdc++ than the
target systems have, and auditwheel never bundles that.

A process may also load the system's libstdc++, OpenSSL or Protobuf, and the dynamic loader would
mix up the two copies. So every bundled library, and every symbol that one defines, gets a private
name. The exception is libgomp, which a process must share so that it has one pool of threads.
"""

import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable

PLATFORM = "manylinux_2_28_x86_64"
ENVIRONMENT = pathlib.Path(sys.prefix)

# The libraries that the manylinux standard promises, among those that we need.
FROM_THE_SYSTEM = re.compile(r"ld-linux.*|lib(c|m|dl|rt|pthread|resolv|gcc_s)\.so\.\d+")
SHARED_WITH_THE_PROCESS = "libgomp.so.1"

# The names of libstdc++'s symbol versions, and private ones of the same length.
PRIVATE_VERSIONS = {b"GLIBCXX_3": b"OWN_CXX_3", b"CXXABI_1": b"OWNABI_1"}


def run(*command: str | pathlib.Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def is_elf(path: pathlib.Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(b"\x7fELF")


def needed_by(binary: pathlib.Path) -> list[str]:
    return run("patchelf", "--print-needed", binary).split()


def find_libraries(binaries: Iterable[pathlib.Path]) -> dict[str, pathlib.Path]:
    """Return the files of the libraries to bundle, by the names under which they are needed."""
    found: dict[str, pathlib.Path] = {}
    pending = list(binaries)
    while pending:
        for name in needed_by(pending.pop()):
            if name not in found and not FROM_THE_SYSTEM.fullmatch(name):
                found[name] = (ENVIRONMENT / "lib" / name).resolve(strict=True)
                pending.append(found[name])
    return found


def defined_symbols(library: pathlib.Path) -> set[str]:
    listing = run(os.environ["NM"], "--dynamic", "--defined-only", "--format=posix", library)
    # The type A marks the name of a symbol version.
    rows = [line.split() for line in listing.splitlines()]
    return {name.partition("@")[0] for name, type_, *_ in rows if type_ != "A"}


def private_name(library: str) -> str:
    return library if library == SHARED_WITH_THE_PROCESS else f"libstencild-{library[3:]}"


def replace_strings(binary: pathlib.Path) -> None:
    # OpenSSL would read its configuration from the environment's path, which on another machine may
    # be anybody's to create. Nothing can exist below /dev/null.
    path = os.fsencode(ENVIRONMENT)
    replacements = PRIVATE_VERSIONS | {path: b"/dev/null".ljust(len(path), b"/")}
    contents = binary.read_bytes()
    for old, new in replacements.items():
        assert len(old) == len(new), f"the path {ENVIRONMENT} is too short"
        contents = contents.replace(old, new)
    binary.write_bytes(contents)


def relink(binary: pathlib.Path, libraries: pathlib.Path, renames: pathlib.Path) -> None:
    """Make `binary` use the private names, and find its libraries in the folder `libraries`."""
    run(os.environ["STRIP"], "--strip-unneeded", binary)
    replace_strings(binary)
    changes: list[str | pathlib.Path] = ["--rename-dynamic-symbols", renames]
    for name in needed_by(binary):
        if not FROM_THE_SYSTEM.fullmatch(name):
            changes += ["--replace-needed", name, private_name(name)]
    if binary.parent == libraries:
        changes += ["--set-soname", binary.name]
    run("patchelf", *changes, binary)
    run("patchelf", "--set-rpath", f"$ORIGIN/{os.path.relpath(libraries, binary.parent)}", binary)


def copy_licences(files: Iterable[pathlib.Path], folder: pathlib.Path) -> None:
    """Copy the licences of the conda packages that own `files`."""
    wanted = {str(file.relative_to(ENVIRONMENT)) for file in files}
    for record in ENVIRONMENT.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        if wanted.isdisjoint(package["files"]):
            continue
        destination = folder / f"{package['name']}-{package['version']}"
        texts = pathlib.Path(package["extracted_package_dir"], "info/licenses")
        destination.mkdir(parents=True)
        (destination / "SPDX").write_text(f"{package['license']}\n")
        if texts.exists():
            shutil.copytree(texts, destination, dirs_exist_ok=True)
        for name in package["files"]:
            if name.startswith("share/licenses/"):
                shutil.copy(ENVIRONMENT / name, destination)


def bundle(root: pathlib.Path, scratch: pathlib.Path) -> None:
    """Add the libraries to the unpacked wheel in `root`."""
    own = [path for path in root.rglob("*") if is_elf(path)]
    originals = find_libraries(own)
    libraries = root / "stencild/lib/bundled"
    libraries.mkdir()
    copies = [
        pathlib.Path(shutil.copy(path, libraries / private_name(name)))
        for name, path in originals.items()
    ]

    symbols: set[str] = set()
    for name, path in originals.items():
        if name != SHARED_WITH_THE_PROCESS:
            symbols |= defined_symbols(path)
    renames = scratch / "renames"
    renames.write_text("".join(f"{symbol} stencild.{symbol}\n" for symbol in sorted(symbols)))
    for binary in own + copies:
        relink(binary, libraries, renames)

    # These stand for the code that is compiled into our own binaries.
    built_in = ["lib/liblldELF.a", "lib/libLLVMCore.a", "include/CLI/CLI.hpp"]
    built_in += ["include/nlohmann/json.hpp", "include/toml++/toml.h"]
    (metadata,) = root.glob("*.dist-info")
    files = [*originals.values(), *(ENVIRONMENT / name for name in built_in)]
    copy_licences(files, metadata / "licenses/bundled")


def main(wheel: str, folder: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = pathlib.Path(name)
        run("wheel", "unpack", "--dest", scratch, wheel)
        (root,) = scratch.iterdir()
        bundle(root, scratch)
        run("wheel", "pack", "--dest-dir", scratch, root)
        (packed,) = scratch.glob("*.whl")
        tagged = run("wheel", "tags", "--platform-tag", PLATFORM, packed).strip()
        print(shutil.copy(scratch / tagged, folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
