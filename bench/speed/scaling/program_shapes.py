"""Generates .stencil programs with about a given number of nodes, in several shapes."""

from collections.abc import Callable, Iterable


def _program(fields: Iterable[str], lines: Iterable[str]) -> str:
    parameters = ", ".join(f"{name}: f64[Cell, K]" for name in ("x", *fields))
    body = "\n".join(lines)
    return f"horizontal Cell; vertical K;\nstencil grown({parameters}) {{\n{body}\n}}"


def _chain(links: int, link: Callable[[str, int], str]) -> str:
    lines = (f"let v{i + 1} = {link(f'v{i}', i)};" for i in range(links))
    return _program(["out"], ["let v0 = x;", *lines, f"out = v{links};"])


def _weight(i: int) -> float:
    """Return a different constant for each `i`, because equal constants would share one node."""
    return 0.5 + i / 2**20


def pointwise_chain(nodes: int) -> str:
    return _chain(nodes // 3, lambda v, i: f"{v} * {_weight(i)} + x")


def vertical_shifts(nodes: int) -> str:
    return _chain(nodes // 5, lambda v, i: f"({v}[K - 1] + {v}[K + 1]) * {_weight(i)}")


def horizontal_shifts(nodes: int) -> str:
    return _chain(nodes // 5, lambda v, i: f"({v}[Cell - 1] + {v}[Cell + 1]) * {_weight(i)}")


def statements(nodes: int) -> str:
    lines = (f"{'ab'[i % 2]} = {'ba'[i % 2]} * {_weight(i)} + x;" for i in range(nodes // 5))
    return _program("ab", lines)


def outputs(nodes: int) -> str:
    names = [f"out{i}" for i in range(nodes // 5)]
    parts = (f"{name} = (x + {_weight(i)}) * (x - {-_weight(i)})" for i, name in enumerate(names))
    return _program(names, [",\n".join(parts) + ";"])


def scans(nodes: int) -> str:
    def link(v: str, i: int) -> str:
        way = "backward" if i % 2 else "forward"
        return f"scan {way} K (c{i} = 0.0) {{ yield c{i} * {_weight(i)} + {v}; }}"

    return _chain(nodes // 6, link)


SHAPES = {
    shape.__name__: shape
    for shape in (pointwise_chain, vertical_shifts, horizontal_shifts, statements, outputs, scans)
}
