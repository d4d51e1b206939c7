"""Write backends/cpu/math/polynomials.h, which has the polynomials of the CPU's math functions.

Each polynomial is the shortest Chebyshev interpolant that meets its tolerance. Run `make format`
afterwards.
"""

import dataclasses
import itertools
import pathlib
from collections.abc import Callable
from typing import Any

import mpmath as mp
import numpy as np

HEADER = pathlib.Path(__file__).parents[1] / "backends/cpu/math/polynomials.h"
GUARD = "STENCILD_BACKENDS_CPU_MATH_POLYNOMIALS_H_"


@dataclasses.dataclass(frozen=True)
class Fit:
    name: str
    description: str
    function: Callable[[Any], Any]
    interval: tuple[float, float]
    # The largest absolute error, as a multiple of 2^-24 for f32 and of 2^-53 for f64.
    tolerance: float
    tolerance_of_f64: float | None = None


def odd_remainder(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return (function(x) - x) / x^3 as a function of x^2."""
    return lambda z: (function(mp.sqrt(z)) - mp.sqrt(z)) / mp.sqrt(z) ** 3


def after_three_terms(first: int) -> Callable[[Any], Any]:
    """Return what follows the first three terms of the series of cos(r), or of sin(r) / r."""
    return lambda z: sum(-((-z) ** n) / mp.factorial(2 * n + 6 + first) for n in range(30))


def scaled_erfc(t: Any) -> Any:
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1


FITS = [
    Fit("Exp", "(exp(r) - 1 - r) / r^2", lambda r: (mp.expm1(r) - r) / r**2, (-0.347, 0.3471), 1.5),
    Fit(
        "Log",
        "2 (atanh(f) - f) / f^3, as a function of f^2",
        lambda z: 2 * odd_remainder(mp.atanh)(z),
        (1e-30, 0.0295),
        4,
    ),
    Fit(
        "Sin", "(sin(r) - r) / r^3, as a function of r^2", odd_remainder(mp.sin), (1e-30, 0.62), 0.2
    ),
    Fit(
        "Cos",
        "(cos(r) - 1 + r^2 / 2) / r^4, as a function of r^2",
        lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
        (1e-30, 0.62),
        0.2,
    ),
    Fit(
        "SinTail",
        "(sin(r) / r - 1 + z / 6 - z^2 / 120) / z^3 of z = r^2",
        after_three_terms(1),
        (0, 0.62),
        2e-4,
    ),
    Fit(
        "CosTail",
        "(cos(r) - 1 + z / 2 - z^2 / 24) / z^3 of z = r^2",
        after_three_terms(0),
        (0, 0.62),
        2e-4,
    ),
    Fit(
        "Atan",
        "(atan(t) - t) / t^3, as a function of t^2",
        odd_remainder(mp.atan),
        (1e-30, 0.172),
        1.5,
    ),
    Fit(
        "Asin",
        "(asin(t) - t) / t^3, as a function of t^2",
        odd_remainder(mp.asin),
        (1e-30, 0.25),
        1.5,
    ),
    # Newton's method refines this one, so its error of 2^-17 serves both types.
    Fit("InverseCbrt", "m^(-1/3)", lambda m: 1 / mp.cbrt(m), (0.707, 1.415), 2**7, 2**36),
    Fit(
        "Erf",
        "erf(x) / x - 1, as a function of x^2",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        (1e-30, 1),
        0.3,
    ),
    Fit(
        "Erfc",
        "(1 + 2 x) exp(x^2) erfc(x) - 1, as a function of (x - 3) / (x + 3)",
        scaled_erfc,
        (-1, 0.81),
        0.3,
    ),
    Fit(
        "Gamma",
        "(1 / gamma(1 + f) - 1) / f",
        lambda f: (mp.rgamma(1 + f) - 1) / f,
        (-0.5, 0.501),
        0.4,
    ),
]


def coefficients(fit: Fit, dtype: Any, tolerance: float) -> str:
    allowed = tolerance * np.finfo(dtype).epsneg
    for count in itertools.count(2):
        found, error = mp.chebyfit(fit.function, fit.interval, count, error=True)
        if error <= allowed:
            break
    return ", ".join(str(dtype(float(each))) for each in found)


def definition(fit: Fit) -> str:
    low, high = (round(end, 4) for end in fit.interval)
    return f"""
// {fit.description}, on [{low:g}, {high:g}].
inline constexpr Polynomial k{fit.name}Polynomial = {{
    .f32 = {{{coefficients(fit, np.float32, fit.tolerance)}}},
    .f64 = {{{coefficients(fit, np.float64, fit.tolerance_of_f64 or fit.tolerance)}}}}};
"""


def main() -> None:
    mp.mp.dps = 120
    HEADER.write_text(f"""\
// The polynomials of the math functions. scripts/fit_polynomials.py writes this file.

#ifndef {GUARD}
#define {GUARD}

#include "backends/cpu/math/real.h"

namespace stencild::backends::cpu {{
{"".join(map(definition, FITS))}
}}  // namespace stencild::backends::cpu

#endif  // {GUARD}
""")


if __name__ == "__main__":
    main()
