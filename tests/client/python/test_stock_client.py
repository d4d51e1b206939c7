"""The files in proto/ are enough to write a client."""

import json
import pathlib
import shutil
import subprocess
import sys

HERE = pathlib.Path(__file__).parent
PROTO = HERE.parents[2] / "proto"


def test_a_generated_client_compiles_and_runs_a_job(tmp_path, daemon_address):
    outputs = [f"--python_out={tmp_path}", f"--grpc_python_out={tmp_path}"]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTO}", *outputs]
    subprocess.run([*protoc, *PROTO.glob("stencild/v1/*.proto")], check=True)
    # The generated code becomes a package beside the script, and so hides the real stencild
    # package.
    (tmp_path / "stencild/__init__.py").touch()
    script = shutil.copy(HERE / "stock_client.py", tmp_path)

    printed = subprocess.check_output([sys.executable, script, daemon_address])
    outcome = json.loads(printed)
    assert len(outcome.pop("digest")) == 64
    assert outcome == {
        "state": "SUCCEEDED",
        "checksums_match": True,
        "values": [32, 64, 96],
        "has_our_client": False,
    }
