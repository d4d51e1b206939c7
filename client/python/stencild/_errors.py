"""The exceptions of the package. The extension module raises them by name."""


class Error(Exception):
    """Anything that stencild could not do."""


class ProgramError(Error, ValueError):
    """A program, or an option for compiling it, is wrong or not supported."""


class ArgumentError(Error, ValueError):
    """The arguments of a call do not fit the program."""


class DaemonError(Error, ConnectionError):
    """The daemon could not be started or reached, or did not answer in time."""
