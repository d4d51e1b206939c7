"""The exceptions of the package. The extension module raises them by name."""


class Error(Exception):
    """Anything that stencild could not do."""


class ProgramError(Error, ValueError):
    """A program, or an option for compiling it, is wrong or not supported."""


class ArgumentError(Error, ValueError):
    """The arguments of a call do not fit the program, or a request_id is taken."""


class DaemonError(Error, ConnectionError):
    """The daemon could not be started or reached, or did not answer in time."""


class ResourceError(Error):
    """A quota, a queue or a device's memory is full."""


class NotFoundError(Error, LookupError):
    """The daemon has no such buffer or job for this caller."""


class DataLossError(Error):
    """A buffer's contents are gone, or a transfer was damaged."""


class ReplayError(Error):
    """A recorded step cannot be replayed, or its replay differs from the plain step."""
