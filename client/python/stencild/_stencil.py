"""Programs in the text form, compiled and called."""

import copy
import os
import pathlib
from collections.abc import Callable, Mapping
from typing import Any, Self

from stencild import _native
from stencild._errors import ArgumentError, ProgramError
from stencild._explanation import Explanation
from stencild._options import Options, daemon_for
from stencild._text import Real, parse


class Stencil:
    """A compiled program, from `compile` or `compile_file`. Threads may share one."""

    def __init__(self, program: _native.Program, options: Options) -> None:
        self._loaded = daemon_for(options).load(program, options)
        self._parameters = tuple(program.parameters)
        self._options = options
        self._run: Callable[[tuple[object, ...]], None] = self._loaded.run

    @property
    def name(self) -> str:
        return self._loaded.program.name

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the scalars, fields and tables, in the order of a call."""
        return self._parameters

    @property
    def key(self) -> str:
        """What the daemon's cache files this compilation under."""
        return self._loaded.receipt.key

    @property
    def cache_hit(self) -> bool:
        """Whether the daemon had the binary already."""
        return self._loaded.receipt.cache_hit

    def __call__(self, /, *args: object, **kwargs: object) -> None:
        """Run on the arrays given, which only SYCL copies. Outputs are written in place.

        With CUDA, this returns once the kernels are on the current stream of the arrays' library.
        """
        self._run(args + self._in_order(len(args), kwargs))

    def on(self, stream: object) -> Self:
        """This stencil, with its calls on `stream`: CuPy's, PyTorch's, or a CUstream as an int."""
        if not _native.takes_cuda_arrays(self._options.backend):
            raise ArgumentError(f"'{self.name}' is not compiled for CUDA, so it takes no stream")
        _handle_of(stream)
        bound = copy.copy(self)
        # This keeps the stream alive, which its handle would not.
        bound._run = lambda arguments: self._loaded.run_on(_handle_of(stream), arguments)
        return bound

    def explain(self, sizes: Mapping[str, int] | None = None) -> Explanation:
        """Its kernels, its temporaries, and the bytes that it moves.

        With `sizes`, by the names of the dimensions, there are also totals of those bytes.
        """
        return Explanation(self._loaded.program, self._options, sizes or {})

    def __str__(self) -> str:
        """The program in the text form."""
        return str(self._loaded.program)

    def _in_order(self, positional: int, named: dict[str, object]) -> tuple[object, ...]:
        rest = self._parameters[positional:]
        if named.keys() == set(rest):
            return tuple(named[name] for name in rest)
        for name in named:
            if name not in self._parameters:
                known = ", ".join(self._parameters)
                raise ArgumentError(f"'{self.name}' has no parameter '{name}'; it takes {known}")
            if name not in rest:
                raise ArgumentError(f"argument '{name}' is given twice")
        missing = ", ".join(f"'{name}'" for name in rest if name not in named)
        raise ArgumentError(f"the call to '{self.name}' lacks {missing}")


def _handle_of(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        _version, handle = stream.__cuda_stream__()
    else:
        # PyTorch and CuPy have had these names for longer than the protocol.
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if type(handle) is not int or not 0 <= handle < 2**64:
        raise ArgumentError(f"expected a CUDA stream or its handle, not {stream!r}")
    return handle


def compile(text: str, options: Options | None = None, *, real: Real = "f64") -> Stencil:
    """Compile a program in the text form, or find it in the daemon's cache.

    `real` is the type that the text calls `real`.
    """
    if not isinstance(text, str):
        raise ProgramError(f"expected a program's text, not {text!r}; for a file, use compile_file")
    return Stencil(parse(text, real), options or Options())


def compile_file(
    path: str | os.PathLike[str], options: Options | None = None, *, real: Real = "f64"
) -> Stencil:
    """Like `compile`, for a `.stencil` file."""
    return Stencil(parse(pathlib.Path(path), real), options or Options())
