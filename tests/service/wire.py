"""The daemon's messages and stubs, generated from proto/, and small requests made of them."""

import hashlib
import pathlib
import subprocess
import sys
import tempfile

import stencild

ROOT = pathlib.Path(__file__).parents[2]

with tempfile.TemporaryDirectory() as generated:
    outputs = [f"--python_out={generated}", f"--grpc_python_out={generated}"]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'proto'}", *outputs]
    subprocess.run([*protoc, *ROOT.glob("proto/stencild/v1/*.proto")], check=True)
    stencild.__path__.append(f"{generated}/stencild")
    from stencild.v1 import artifact_pb2 as artifact  # noqa: F401
    from stencild.v1 import cache_file_pb2 as cache_file
    from stencild.v1 import ir_pb2 as ir
    from stencild.v1 import jobs_pb2 as jobs
    from stencild.v1 import jobs_pb2_grpc, service_pb2_grpc
    from stencild.v1 import service_pb2 as service

SECONDS = 120


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def program(number, additions=0):
    """out = f * number, and then so often + f."""
    field = {"kind": ir.Parameter.FIELD, "type": ir.SCALAR_TYPE_I64, "dimensions": [0]}
    nodes = [
        ir.Node(kind=ir.Node.PARAMETER, parameter=0),
        ir.Node(kind=ir.Node.CONSTANT, type=ir.SCALAR_TYPE_I64, bits=number),
        ir.Node(kind=ir.Node.APPLY, op=ir.OPERATOR_MULTIPLY, operands=[0, 1]),
    ]
    for last in range(2, 2 + additions):
        nodes.append(ir.Node(kind=ir.Node.APPLY, op=ir.OPERATOR_ADD, operands=[last, 0]))
    return ir.Program(
        name=f"times_{number}",
        signature={
            "dimensions": [{"name": "I", "kind": ir.Dimension.HORIZONTAL}],
            "parameters": [{"name": "f", **field}, {"name": "out", **field}],
        },
        nodes=nodes,
        statements=[{"assign": {"assignments": [{"target": 1, "value": len(nodes) - 1}]}}],
    )


def order(number, additions=0, backend="reference", **fields):
    variant = {"backend": backend, "target": "x86-64-v3" if backend == "cpu" else ""}
    return service.CompileRequest(program=program(number, additions), variant=variant, **fields)


def entry(number, size):
    """An entry that no program leads to."""
    blob = hashlib.shake_128(b"%d" % number).digest(size)
    return cache_file.CacheEntry(
        key=sha256(b"%d" % number), digest=sha256(blob), label=f"#{number}", artifact=blob
    )


class Client:
    """The calls on one channel. It repeats none, so a test sees every failure."""

    def __init__(self, channel, token=None):
        self.channel = channel
        self.daemon = service_pb2_grpc.DaemonStub(channel)
        self.jobs = jobs_pb2_grpc.JobsStub(channel)
        self.options = {"timeout": SECONDS}
        if token is not None:
            self.options["metadata"] = [("authorization", f"Bearer {token}")]

    def call(self, name, /, **fields):
        module, stub = (service, self.daemon) if hasattr(self.daemon, name) else (jobs, self.jobs)
        return getattr(stub, name)(getattr(module, f"{name}Request")(**fields), **self.options)

    def compile(self, *arguments, **fields):
        return self.daemon.Compile(order(*arguments, **fields), **self.options)

    def fetch(self, digest):
        return b"".join(part.chunk for part in self.call("FetchArtifact", digest=digest))

    def obtain(self, *arguments, **fields):
        """Compiles, and checks that the artifact can be had."""
        receipt = self.compile(*arguments, **fields)
        assert sha256(self.fetch(receipt.digest)) == receipt.digest
        return receipt

    def statistics(self):
        return self.call("GetStatistics")

    def entries(self):
        page = self.call("ListCacheEntries")
        entries = list(page.entries)
        while page.next_page_token:
            page = self.call("ListCacheEntries", page_token=page.next_page_token)
            entries += page.entries
        return entries

    def new_buffer(self):
        buffer = {"type": ir.SCALAR_TYPE_I64, "axes": [{"name": "I", "size": 4}]}
        return self.call("CreateBuffer", buffer=buffer).id

    def run_job(self, number, source, target, **fields):
        arguments = {"f": {"buffer_id": source}, "out": {"buffer_id": target}}
        calls = [{"program": program(number), "arguments": arguments}]
        submitted = self.call("SubmitJob", calls=calls, steps=1, **fields)
        return list(self.call("WatchJob", job_id=submitted.id))[-1]
