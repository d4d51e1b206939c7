"""Lists what an installed stencild offers to programs, one name on each line.

A later version keeps its promise if its list holds every line of a release's.
"""

import dataclasses
import http.client
import importlib
import inspect
import re
import subprocess
import sys

import numpy as np
from google.protobuf import descriptor_pb2

from daemons import BIN, result, run

PROGRAM = """
horizontal I;
vertical K;
stencil sums(x: f64[I, K], y: f64[I, K], total: f64[]) {
  let s = scan forward K (s = 0.0) { yield s + x; };
  y = s;
  total = sum_over[y](y);
}
"""


def names(prefix, daemon, folder):
    """`daemon` must serve metrics, and `folder` is for scratch files."""
    yield from proto_names(prefix / "share/stencild/proto", folder)
    yield from python_names()
    yield from c_names(prefix, folder)
    yield from fortran_names(prefix)
    for header in (prefix / "include").rglob("*.h"):
        yield f"header {header.relative_to(prefix / 'include')}"
    yield from flag_names("stencild")
    yield from flag_names("stencilctl")
    yield from variable_names()
    yield from json_names(daemon, folder)
    yield from metric_names(daemon)


def proto_names(root, folder):
    files = [str(each.relative_to(root)) for each in root.rglob("*.proto")]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{root}", f"-o{folder}/descriptors"]
    subprocess.run([*protoc, *files], check=True)
    for file in descriptor_pb2.FileDescriptorSet.FromString(
        (folder / "descriptors").read_bytes()
    ).file:
        yield f"proto {file.name}"
        yield from type_names(file.package, file.message_type, file.enum_type)
        for service in file.service:
            for method in service.method:
                takes = "stream " * method.client_streaming + method.input_type
                gives = "stream " * method.server_streaming + method.output_type
                yield f"rpc {file.package}.{service.name}.{method.name}({takes}) {gives}"


def type_names(scope, messages, enums):
    for enum in enums:
        yield from (f"proto {scope}.{enum.name}.{each.name} = {each.number}" for each in enum.value)
    for message in messages:
        name = f"{scope}.{message.name}"
        if name == "stencild.v1.Plan":
            continue
        yield f"proto {name}"
        for field in message.field:
            type_ = field.type_name or field.Type.Name(field.type).removeprefix("TYPE_").lower()
            form = "repeated " * (field.label == field.LABEL_REPEATED)
            if field.HasField("oneof_index"):
                form = f"oneof {message.oneof_decl[field.oneof_index].name} "
            yield f"proto {name}.{field.name} = {field.number}: {form}{type_}"
        yield from type_names(name, message.nested_type, message.enum_type)


def python_names():
    for module in map(importlib.import_module, ("stencild", "stencild.gt4py", "stencild.jobs")):
        for name in module.__all__:
            yield from member_names(f"{module.__name__}.{name}", getattr(module, name))


def member_names(name, value):
    yield f"python {name}"
    if inspect.isfunction(value):
        for place, each in enumerate(inspect.signature(value).parameters.values()):
            where = f" at {place}" if each.kind < each.VAR_POSITIONAL else ""
            yield f"python {name}({each.name}{where})"
            if each.default is not each.empty:
                yield f"python {name}({each.name}) is optional"
    if not inspect.isclass(value):
        return
    for base in value.__mro__[1:-1]:
        yield f"python {name} is a {base.__name__}"
    if dataclasses.is_dataclass(value):
        yield from (f"python {name}.{each.name}" for each in dataclasses.fields(value))
    for member, each in vars(value).items():
        if member[0] != "_" or (member in ("__init__", "__call__") and inspect.isfunction(each)):
            yield from member_names(f"{name}.{member}", each)


def c_names(prefix, folder):
    header = (prefix / "include/stencild.h").read_text()
    constants = set(re.findall(r"\bSTENCILD_\w*[A-Z0-9]\b", header))
    prints = "".join(f'printf("c {each} = %d\\n", {each});' for each in constants)
    source = f"#include <stdio.h>\n#include <stencild.h>\nint main(void) {{ {prints} }}"
    compiler = ["cc", "-xc", "-", f"-I{prefix}/include", "-o", folder / "constants"]
    subprocess.run(compiler, input=source, text=True, check=True)
    yield from subprocess.check_output([folder / "constants"], text=True).splitlines()

    library = next(prefix.glob("lib*/**/libstencild.so"))
    exported = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    yield f"c {library.resolve().name}"
    for gives, name, takes in re.findall(r"^(\w[\w *]*) (stencild_\w+)\(([^)]*)\);", header, re.M):
        if name in exported:
            types = (re.sub(r" \w+$", "", each.strip()) for each in takes.split(","))
            yield f"c {gives} {name}({', '.join(types)})"


def fortran_names(prefix):
    module = (prefix / "share/stencild/stencild.f90").read_text()
    for listed in re.findall(
        r"^ *(?:public|type, public|procedure|generic) :: (.*?)(?: =>.*)?$", module, re.M
    ):
        yield from (f"fortran {each.strip()}" for each in listed.split(","))


def flag_names(program, *command):
    text = run(program, *command, "--help").stdout
    for listed in re.findall(r"^ {2}(-[-\w,]+)", text, re.M):
        yield from (" ".join(["flag", program, *command, each]) for each in listed.split(","))
    for each in re.findall(r"^ {2}([a-z]+) ", text.partition("Subcommands:")[2], re.M):
        yield " ".join(["command", program, *command, each])
        yield from flag_names(program, *command, each)


def variable_names():
    """Each flag of the daemon is a variable too, and is listed as a flag."""
    for program in ("stencild", "stencilctl"):
        for name in re.findall(rb"STENCILD_[A-Z_]*[A-Z]", (BIN / program).read_bytes()):
            yield f"variable {name.decode()}"


def json_names(daemon, folder):
    program = folder / "sums.stencil"
    program.write_text(PROGRAM)
    np.save(folder / "x.npy", np.ones((2, 3)))
    running = [program, f"--in=x={folder}/x.npy", f"--out=y={folder}/y.nc", "--series=total"]
    running += ["--steps=2", f"--snapshots=y={folder}/snapshots.npy"]
    job = result(daemon.control("run", *running, "--remote"))["job"]["id"]
    buffer = daemon.client.new_buffer()
    commands = {
        "compile": [program],
        "explain": [program, "--size=I=4,K=5"],
        "print": [program],
        "run": running,
        "run --remote": running,
        "jobs list": [],
        "jobs list --all": [],
        "jobs watch": [job],
        "jobs cancel": [job],
        "buffers list": [],
        "buffers save": [buffer, folder / "buffer.npy"],
        "buffers delete": [buffer],
        **{name: [] for name in ("devices", "backends", "stats", "doctor", "health")},
        **{f"cache {name}": [] for name in ("list", "verify")},
        **{f"cache {name}": [folder / "exported"] for name in ("export", "import")},
        "cache gc": ["--max-size=0"],
        "cache clear": [],
    }
    for command, arguments in commands.items():
        printed = result(daemon.control(*command.split(), *arguments))
        yield from (
            each.replace(str(program), "FILE") for each in paths(f"json {command}: ", printed)
        )
    for event in ("listening", "compiled"):
        yield from paths(f"log {event}: ", daemon.events(event)[0])


def paths(path, value):
    if isinstance(value, dict):
        for name, member in value.items():
            yield from paths(f"{path}.{name}", member)
    elif isinstance(value, list):
        for member in value:
            yield from paths(f"{path}[]", member)
    else:
        yield f"{path} {'number' if type(value) in (int, float) else type(value).__name__}"


def metric_names(daemon):
    connection = http.client.HTTPConnection(daemon.events("metrics")[0]["address"])
    connection.request("GET", "/metrics")
    page = connection.getresponse().read().decode()
    connection.close()
    for name, kind in re.findall(r"^# TYPE (stencild_\w+) (\w+)", page, re.M):
        yield f"metric {name} {kind}"
    for name, labels in re.findall(r"^(stencild_\w+)\{(.*)\}", page, re.M):
        yield from (f"metric {name} by {each}" for each in re.findall(r'(\w+)="', labels))
