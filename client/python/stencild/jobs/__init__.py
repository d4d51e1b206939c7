"""Have the daemon run many steps on one of its devices, on buffers that stay there.

This needs NumPy.
"""

from stencild.jobs._client import Client, JobError
from stencild.jobs._plan import Call, Plan
from stencild.jobs._records import Buffer, Device, Job, Snapshot

__all__ = ["Buffer", "Call", "Client", "Device", "Job", "JobError", "Plan", "Snapshot"]
