"""A client that uses only the code that grpcio-tools generates. It prints its job's result."""

import json
import struct
import sys
import zlib

import grpc
from stencild.v1 import artifact_pb2, jobs_pb2, jobs_pb2_grpc, service_pb2, service_pb2_grpc
from stencild.v1 import ir_pb2 as ir

F64 = ir.SCALAR_TYPE_F64
SECONDS = 120

# next = factor * now
SCALE = ir.Program(
    name="scale",
    signature=ir.Signature(
        dimensions=[ir.Dimension(name="I", kind=ir.Dimension.HORIZONTAL)],
        parameters=[
            ir.Parameter(name="now", kind=ir.Parameter.FIELD, type=F64, dimensions=[0]),
            ir.Parameter(name="factor", kind=ir.Parameter.SCALAR, type=F64),
            ir.Parameter(name="next", kind=ir.Parameter.FIELD, type=F64, dimensions=[0]),
        ],
    ),
    nodes=[
        ir.Node(kind=ir.Node.PARAMETER, parameter=1),
        ir.Node(kind=ir.Node.PARAMETER, parameter=0),
        ir.Node(kind=ir.Node.APPLY, op=ir.OPERATOR_MULTIPLY, operands=[0, 1]),
    ],
    statements=[{"assign": {"assignments": [{"target": 2, "value": 2}]}}],
)


def main(address):
    channel = grpc.insecure_channel(address)
    daemon, jobs = service_pb2_grpc.DaemonStub(channel), jobs_pb2_grpc.JobsStub(channel)

    cpu = jobs.ListDevices(jobs_pb2.ListDevicesRequest(), SECONDS).devices[-1]
    variant = artifact_pb2.Variant(backend=cpu.backend, target=cpu.target)
    receipt = daemon.Compile(service_pb2.CompileRequest(program=SCALE, variant=variant), SECONDS)

    buffer = jobs_pb2.Buffer(type=F64, axes=[{"name": "I", "size": 3}], device_id=cpu.id)
    now, following = (
        jobs.CreateBuffer(jobs_pb2.CreateBufferRequest(buffer=buffer), SECONDS).id for _ in range(2)
    )
    data = struct.pack("<3d", 1, 2, 3)
    chunk = jobs_pb2.Chunk(data=data, crc32=zlib.crc32(data))
    jobs.UploadBuffer(iter([jobs_pb2.UploadBufferRequest(buffer_id=now, chunk=chunk)]), SECONDS)

    arguments = {"now": {"buffer_id": now}, "factor": {"real": 2}, "next": {"buffer_id": following}}
    request = jobs_pb2.SubmitJobRequest(
        calls=[jobs_pb2.Call(program=SCALE, arguments=arguments)],
        steps=5,
        swaps=[{"first_buffer_id": now, "second_buffer_id": following}],
    )
    submitted = jobs.SubmitJob(request, SECONDS)
    *_, job = jobs.WatchJob(jobs_pb2.WatchJobRequest(job_id=submitted.id), SECONDS)

    chunks = list(jobs.DownloadBuffer(jobs_pb2.DownloadBufferRequest(buffer_id=now), SECONDS))
    for each in (now, following):
        jobs.DeleteBuffer(jobs_pb2.DeleteBufferRequest(buffer_id=each), SECONDS)
    outcome = {
        "digest": receipt.digest,
        "state": jobs_pb2.Job.State.Name(job.state),
        "checksums_match": all(zlib.crc32(each.data) == each.crc32 for each in chunks),
        "values": struct.unpack("<3d", b"".join(each.data for each in chunks)),
        "has_our_client": "stencild._native" in sys.modules,
    }
    print(json.dumps(outcome))


if __name__ == "__main__":
    main(sys.argv[1])
