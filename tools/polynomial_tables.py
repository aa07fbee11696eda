#!/usr/bin/env python3
"""Computes the coefficients of the polynomials that native code inlines.

Each polynomial interpolates its function at the Chebyshev nodes of an interval, which comes close
to the minimax polynomial of that degree. The work is done in high precision with mpmath, and each
coefficient is rounded once, to the nearest double.
"""

import argparse
import difflib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mpmath import mp, mpf

HEADER = Path(__file__).resolve().parents[1] / "compiler/native/math/polynomial_tables.hpp"

# Solving for the coefficients of powers of x is ill-conditioned, so work with many spare digits.
mp.dps = 80
# The number of points at which the error of a polynomial is measured.
ERROR_SAMPLES = 200


@dataclass(frozen=True)
class Target:
    """A function to approximate, and the interval on which to do so."""

    description: str
    function: Callable[[mpf], mpf]
    low: mpf
    high: mpf

    def nodes(self, count: int) -> list[mpf]:
        """Chebyshev nodes of the first kind. An even number of them avoids the middle."""
        middle, radius = (self.high + self.low) / 2, (self.high - self.low) / 2
        return [middle + radius * mp.cospi(mpf(2 * k + 1) / (2 * count)) for k in range(count)]

    def interpolate(self, terms: int) -> list[float]:
        """The coefficients of the interpolant, from the constant term up."""
        nodes = self.nodes(terms)
        vandermonde = mp.matrix([[x**power for power in range(terms)] for x in nodes])
        values = mp.matrix([self.function(x) for x in nodes])
        return [float(each) for each in mp.lu_solve(vandermonde, values)]

    def largest_error(self, coefficients: list[float]) -> float:
        """The absolute error of the rounded coefficients, in exact arithmetic."""
        return max(
            float(abs(sum(c * x**power for power, c in enumerate(coefficients)) - self.function(x)))
            for x in self.nodes(ERROR_SAMPLES)
        )


def exp_remainder(r: mpf) -> mpf:
    return mp.hyp1f1(1, 3, r) / 2  # (exp(r) - 1 - r) / r^2, also at 0


def atanh_remainder(z: mpf) -> mpf:
    s = mp.sqrt(z)
    return (2 * mp.atanh(s) / s - 2) / z


def erf_remainder(z: mpf) -> mpf:
    x = mp.sqrt(z)
    return mp.erf(x) / x - 1


def erfcx_remainder(t: mpf) -> mpf:
    x = 4 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1


def lgamma_ratio(u: mpf) -> mpf:
    return mp.loggamma(2 + u) / u


def ndtri_ratio(v: mpf) -> mpf:
    y = mp.sqrt(-mp.expm1(-(v + 3.125)))  # 2 p - 1
    return mp.sqrt(2) * mp.erfinv(y) / y


def atanh_second_remainder(z: mpf) -> mpf:
    return (atanh_remainder(z) - mpf(2) / 3) / z


def sin_remainder(z: mpf) -> mpf:
    r = mp.sqrt(z)
    return (mp.sin(r) / r - 1) / z


def cos_remainder(z: mpf) -> mpf:
    return (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2


def atan_remainder(z: mpf) -> mpf:
    t = mp.sqrt(z)
    return (mp.atan(t) / t - 1) / z


DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)


def digamma_ratio(v: mpf) -> mpf:
    return mp.digamma(1.5 + v) / (1.5 + v - DIGAMMA_ROOT)


def digamma_remainder(z: mpf) -> mpf:
    x = 1 / mp.sqrt(z)
    return (mp.log(x) - 1 / (2 * x) - mp.digamma(x)) / z


def trigamma_remainder(z: mpf) -> mpf:
    x = 1 / mp.sqrt(z)
    return (x * mp.polygamma(1, x) - 1 - 1 / (2 * x)) / z


def temme_coefficient(k: int) -> Callable[[mpf], mpf]:
    """c_k(eta) of the uniform expansion of the incomplete gamma function (DLMF 8.12)."""
    count = 60
    # The Taylor series of u, where u - log(1 + u) = eta^2 / 2, and so u u' = eta (1 + u).
    u = [mpf(0), mpf(1)]
    for n in range(2, count + 2):
        u.append(u[n - 1] / (n + 1) - sum(u[i] * u[n + 1 - i] for i in range(2, n)) / 2)
    eta_over_u = [mpf(1)]
    for n in range(1, count + 1):
        eta_over_u.append(-sum(u[i + 1] * eta_over_u[n - i] for i in range(1, n + 1)))
    first = series = eta_over_u[1:]  # c_0 = 1 / u - 1 / eta
    # The next is c' / eta, plus the multiple of 1 / u that removes its pole.
    for _ in range(k):
        series = [(n + 2) * d - series[1] * first[n] for n, d in enumerate(series[2:])]
    return lambda eta: sum(d * eta**n for n, d in enumerate(series))


# Rounding in a range reduction can leave its result just outside the exact interval.
MARGIN = mpf("1.001")

EXP = Target(
    "(exp(r) - 1 - r) / r^2, for |r| <= log(2) / 2",
    exp_remainder,
    -MARGIN * mp.log(2) / 2,
    MARGIN * mp.log(2) / 2,
)
LOG = Target(
    "(2 atanh(s) / s - 2) / s^2 in s^2, for |s| <= 3 - 2 sqrt(2)",
    atanh_remainder,
    mpf(0),
    MARGIN * (3 - 2 * mp.sqrt(2)) ** 2,
)
WIDE_LOG = Target(
    "(2 atanh(s) / s - 2) / s^2 in s^2, for |s| <= 1 / 3", atanh_remainder, mpf(0), mpf(1) / 9
)
ERF = Target("erf(x) / x - 1 in x^2, for |x| <= 1", erf_remainder, mpf(0), mpf(1))
# The interval stops short of 1, where x is infinite.
ERFCX = Target(
    "(1 + 2 x) erfcx(x) - 1 in (x - 4) / (x + 4), for x >= 0",
    erfcx_remainder,
    mpf(-1),
    1 - mpf("1e-12"),
)
LGAMMA = Target("lgamma(2 + u) / u, for -0.7 <= u <= 0.3", lgamma_ratio, mpf(-0.7), mpf(0.3))
NDTRI = Target(
    "ndtri(p) / (2 p - 1) in w - 3.125, for w = -log(4 p (1 - p)) <= 6.25",
    ndtri_ratio,
    mpf(-3.125),
    mpf(3.125),
)
PRECISE_LOG = Target(
    "(2 atanh(s) / s - 2 - 2 s^2 / 3) / s^4 in s^2, for |s| <= 3 - 2 sqrt(2)",
    atanh_second_remainder,
    LOG.low,
    LOG.high,
)
OCTANT = (MARGIN * mp.pi / 4) ** 2
SIN = Target("(sin(r) / r - 1) / r^2 in r^2, for |r| <= pi / 4", sin_remainder, mpf(0), OCTANT)
COS = Target(
    "(cos(r) - 1 + r^2 / 2) / r^4 in r^2, for |r| <= pi / 4", cos_remainder, mpf(0), OCTANT
)
ATAN = Target("(atan(t) / t - 1) / t^2 in t^2, for |t| <= 1 / 2", atan_remainder, mpf(0), mpf(0.25))
DIGAMMA = Target(
    "digamma(x) / (x - its root) in x - 3 / 2, for 1 <= x <= 2", digamma_ratio, mpf(-0.5), mpf(0.5)
)
FAR_DIGAMMA = Target(
    "(log(x) - 1 / (2 x) - digamma(x)) x^2 in 1 / x^2, for x >= 2",
    digamma_remainder,
    mpf(0),
    mpf(0.25),
)
FAR_TRIGAMMA = Target(
    "(x trigamma(x) - 1 - 1 / (2 x)) x^2 in 1 / x^2, for x >= 3",
    trigamma_remainder,
    mpf(0),
    mpf(1) / 9,
)
TEMME = [
    Target(
        f"Temme's c_{k}(eta), for |x / a - 1| <= 0.4", temme_coefficient(k), mpf(-0.48), mpf(0.36)
    )
    for k in range(7)
]

# The name of each table, what it approximates, and its number of coefficients.
TABLES: list[tuple[str, Target, int]] = [
    ("exp_float32", EXP, 6),
    ("exp_float64", EXP, 11),
    ("log_float32", LOG, 3),
    ("log_float64", LOG, 7),
    ("wide_log_float32", WIDE_LOG, 5),
    ("wide_log_float64", WIDE_LOG, 10),
    ("erf_float64", ERF, 12),
    ("erfcx_float64", ERFCX, 25),
    ("lgamma_float64", LGAMMA, 20),
    ("ndtri_float64", NDTRI, 24),
    ("precise_log_float64", PRECISE_LOG, 8),
    ("sin_float64", SIN, 6),
    ("cos_float64", COS, 6),
    ("atan_float64", ATAN, 13),
    ("digamma_float64", DIGAMMA, 22),
    ("far_digamma_float64", FAR_DIGAMMA, 20),
    ("far_trigamma_float64", FAR_TRIGAMMA, 16),
    # c_k is divided by a^k, and a is over 100.
    *((f"temme_{k}_float64", TEMME[k], n) for k, n in enumerate([14, 12, 10, 9, 7, 5, 4])),
]

TEMPLATE = """\
// Generated by tools/polynomial_tables.py. To change a table, edit that script and run it.
//
// Each table is a Chebyshev interpolant, with its coefficients from the constant term up. Its error
// is the largest at {samples} points of the interval, absolute and in exact arithmetic.
#pragma once

#include <array>

// clang-format off
namespace credence::detail::ir::polynomials {{

{tables}
}}  // namespace credence::detail::ir::polynomials
// clang-format on
"""


def table_text(name: str, target: Target, terms: int) -> str:
    coefficients = target.interpolate(terms)
    rows = (", ".join(map(repr, coefficients[i : i + 3])) for i in range(0, terms, 3))
    body = ",\n    ".join(rows)
    return (
        f"/// {target.description}. Error {target.largest_error(coefficients):.1e}.\n"
        f"inline constexpr std::array {name}{{\n    {body}}};\n"
    )


def header_text() -> str:
    tables = "\n".join(table_text(*table) for table in TABLES)
    return TEMPLATE.format(samples=ERROR_SAMPLES, tables=tables)


def check(header: Path) -> int:
    """Prints how `header` differs from what is computed, and returns the exit status."""
    found, wanted = header.read_text().splitlines(), header_text().splitlines()
    if found == wanted:
        print(f"All {len(TABLES)} tables in {header.name} are as computed.")
        return 0
    print("\n".join(difflib.unified_diff(found, wanted, str(header), "computed", lineterm="")))
    return 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "header", nargs="?", type=Path, default=HEADER, help="by default, the library's"
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and fail if the header differs"
    )
    arguments = parser.parse_args()
    try:
        if arguments.check:
            return check(arguments.header)
        arguments.header.write_text(header_text())
    except OSError as error:
        parser.error(str(error))
    return 0


if __name__ == "__main__":
    sys.exit(main())
