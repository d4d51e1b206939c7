"""The job whose request, record and results a release leaves behind."""

import zlib

import numpy as np

import wire

PROGRAM = """
horizontal Cell;
vertical K;
local C2C(2);

stencil everything(f: f64[Cell, K], C2C: i32[Cell, C2C] -> Cell skip -1, n: i32,
                   out: f64[Cell, K], total: f64[]) {
  let near = sum_over(where(has(C2C), f[C2C], 0), C2C);
  let down = scan forward K (down = 0.0) { yield down + near; };
  if n > 0 {
    out = concat_where(K < n, down, f[K - 1] + f[K = 0]) + f64(index(K)) + broadcast(1.0, K);
  } else {
    out = f[K + n];
  }
  total = sum_over[out](out);
}
"""

# The stored request has these names in the place of the buffers' ids.
ARRAYS = {
    "f": (np.arange(12.0).reshape(3, 4) ** 2, ["Cell", "K"]),
    "C2C": (np.array([[1, 2], [-1, 0], [1, -1]], np.int32), ["Cell", "C2C"]),
    "out": (np.zeros((3, 4)), ["Cell", "K"]),
    "total": (np.zeros(()), []),
}


def call_with_bytes(client, method, request, response_type):
    """Sends `request` just as it was stored."""
    call = client.channel.unary_unary(f"/stencild.v1.{method}", None, response_type.FromString)
    return call(request, **client.options)


def upload(client, array, dimensions):
    type_ = wire.ir.SCALAR_TYPE_F64 if array.dtype == float else wire.ir.SCALAR_TYPE_I32
    axes = [
        {"name": name, "size": size} for name, size in zip(dimensions, array.shape, strict=True)
    ]
    made = client.call("CreateBuffer", buffer={"type": type_, "axes": axes})
    chunk = {"data": array.tobytes(), "crc32": zlib.crc32(array.tobytes())}
    client.jobs.UploadBuffer(iter([wire.jobs.UploadBufferRequest(buffer_id=made.id, chunk=chunk)]))
    return made.id


def run(client, stored_request):
    """Returns the job once it has ended, and its `out`."""
    ids = {name: upload(client, *ARRAYS[name]) for name in ARRAYS}
    request = wire.jobs.SubmitJobRequest.FromString(stored_request)
    request.series_buffer_ids[:] = [ids[name] for name in request.series_buffer_ids]
    for name, id_ in ids.items():
        request.calls[0].arguments[name].buffer_id = id_
    *_, ended = client.call("WatchJob", job_id=client.jobs.SubmitJob(request).id)
    job = client.call("GetJob", job_id=ended.id)
    data = b"".join(chunk.data for chunk in client.call("DownloadBuffer", buffer_id=ids["out"]))
    return job, np.frombuffer(data).tolist()
