"""Have the daemon run many steps on one of its devices, on buffers that stay there.

This needs NumPy.
"""

from stencild.jobs._client import Client, JobError
from stencild.jobs._plan import Call, Loop, Plan, StepNumber
from stencild.jobs._records import Buffer, Device, Job, NotFinite, Snapshot

__all__ = [
    "Buffer",
    "Call",
    "Client",
    "Device",
    "Job",
    "JobError",
    "Loop",
    "NotFinite",
    "Plan",
    "Snapshot",
    "StepNumber",
]
