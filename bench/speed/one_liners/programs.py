"""Programs of one line, each with NumPy's way to compute the same. All have a million points."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

POINTS = 1 << 20
# NumPy's name for each function, and a range in which the function is defined.
FUNCTIONS = {
    "sqrt": ("sqrt", 0, 9),
    "cbrt": ("cbrt", -9, 9),
    "exp": ("exp", -9, 9),
    "log": ("log", 0, 9),
    "log10": ("log10", 0, 9),
    "sin": ("sin", -9, 9),
    "cos": ("cos", -9, 9),
    "tan": ("tan", -9, 9),
    "asin": ("arcsin", -1, 1),
    "acos": ("arccos", -1, 1),
    "atan": ("arctan", -9, 9),
    "sinh": ("sinh", -9, 9),
    "cosh": ("cosh", -9, 9),
    "tanh": ("tanh", -9, 9),
    "asinh": ("arcsinh", -9, 9),
    "acosh": ("arccosh", 1, 9),
    "atanh": ("arctanh", -1, 1),
    "floor": ("floor", -9, 9),
}


@dataclasses.dataclass(frozen=True)
class OneLiner:
    statement: str
    # Takes the arguments, and writes the last, which is the output.
    numpy: Callable[..., Any]
    # The dimensions and the shape of each parameter. Each letter is a dimension.
    parameters: dict[str, tuple[str, tuple[int, ...]]]
    dtype: str = "f64"
    order: str = "C"
    values: tuple[float, float] = (0.5, 1.5)

    def __str__(self) -> str:
        shape = max((shape for _, shape in self.parameters.values()), key=len)
        order = ", Fortran's order" if self.order == "F" else ""
        return f"`{self.statement}`, {self.dtype}, {' by '.join(map(str, shape))}{order}"

    def text(self) -> str:
        declared = (
            f"{name}: {self.dtype}[{', '.join(dimensions)}]"
            for name, (dimensions, _) in self.parameters.items()
        )
        return (
            f"horizontal I, J; vertical K; stencil s({', '.join(declared)}) {{ {self.statement}; }}"
        )

    def arguments(self) -> list[Any]:
        random: Any = np.random.default_rng(0)
        dtype = {"f32": "float32", "f64": "float64", "i32": "int32"}[self.dtype]
        return [
            random.uniform(*self.values, shape).astype(dtype, order=self.order)
            for _, shape in self.parameters.values()
        ]


def _alike(names: str, dimensions: str, *shape: int) -> dict[str, tuple[str, tuple[int, ...]]]:
    return dict.fromkeys(names, (dimensions, shape))


def _pointwise(dtype: str) -> Iterator[OneLiner]:
    one, two = _alike("xo", "I", POINTS), _alike("xyo", "I", POINTS)
    for name, (theirs, low, high) in FUNCTIONS.items():
        yield OneLiner(f"o = {name}(x)", getattr(np, theirs), one, dtype, values=(low, high))
    yield OneLiner("o = x + y", np.add, two, dtype)
    yield OneLiner("o = x / y", np.divide, two, dtype)
    yield OneLiner("o = x ** y", np.power, two, dtype)
    yield OneLiner("o = x % y", np.mod, two, dtype)
    for levels in (1, 3):
        few = POINTS // levels, levels
        yield OneLiner("o = exp(x)", np.exp, _alike("xo", "IK", *few), dtype)
        yield OneLiner("o = x + y", np.add, _alike("xyo", "IK", *few), dtype)


def _with_invariants(order: str) -> Iterator[OneLiner]:
    plane, box = _alike("xo", "IJ", 1024, 1024), _alike("xo", "IJK", 128, 128, 64)
    yield OneLiner(
        "o = x * cos(p) * tan(p)",
        lambda p, x, o: np.multiply(x, np.cos(p) * np.tan(p), o),
        _alike("p", "J", 1024) | plane,
        order=order,
    )
    yield OneLiner(
        "o = x * sin(p)",
        lambda p, x, o: np.multiply(x, np.sin(p)[:, :, None], o),
        _alike("p", "IJ", 128, 128) | box,
        order=order,
    )
    yield OneLiner(
        "o = x * exp(p)",
        lambda p, x, o: np.multiply(x, np.exp(p), o),
        _alike("p", "K", 64) | box,
        order=order,
    )


def _across_points(order: str) -> Iterator[OneLiner]:
    box = _alike("xo", "IJK", 128, 128, 64)
    yield OneLiner(
        "o[I = 1:] = x - x[I - 1]", lambda x, o: np.subtract(x[1:], x[:-1], o[1:]), box, order=order
    )
    yield OneLiner(
        "o[K = 1:] = x - x[K - 1]",
        lambda x, o: np.subtract(x[..., 1:], x[..., :-1], o[..., 1:]),
        box,
        order=order,
    )
    yield OneLiner(
        "let s = scan forward K (c = 0.0) { yield c + x; }; o = s",
        lambda x, o: np.cumsum(x, axis=2, out=o),
        box,
        order=order,
    )
    for shape in (_alike("x", "I", POINTS), _alike("x", "IJK", 128, 128, 64)):
        for name, theirs in (("sum", np.sum), ("max", np.max)):
            if order == "C" or len(shape["x"][1]) > 1:
                yield OneLiner(
                    f"o = {name}_over[x](x)",
                    lambda x, o, theirs=theirs: theirs(x, out=o),
                    shape | _alike("o", ""),
                    order=order,
                )


def one_liners() -> Iterator[OneLiner]:
    for dtype in ("f32", "f64"):
        yield from _pointwise(dtype)
    integers = _alike("xyo", "I", POINTS)
    yield OneLiner("o = x // y", np.floor_divide, integers, "i32", values=(1, 999))
    for order in "CF":
        yield from _with_invariants(order)
        yield from _across_points(order)
