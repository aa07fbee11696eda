"""Pairs (P[X <= x], P[X > x]) of standard laws, each to full relative precision."""

from collections.abc import Callable
from typing import Any

from mpmath import mp

Real = Any  # mpmath's numbers have no static type
Tails = tuple[Real, Real]


def swapped(tails: Tails) -> Tails:
    return tails[1], tails[0]


def from_hazard(hazard: Real) -> Tails:
    """The tails of a law whose survival function is exp(-hazard)."""
    if hazard > 1e300:
        raise ArithmeticError("beyond the range of the table")
    return -mp.expm1(-hazard), mp.exp(-hazard)


def normal(z: Real) -> Tails:
    if abs(z) > 1e100:
        raise ArithmeticError("beyond the range of the table")
    return mp.ncdf(z), mp.ncdf(-z)


def logistic(z: Real) -> Tails:
    odds = from_hazard(abs(z))[1]
    tails = odds / (1 + odds), 1 / (1 + odds)
    return tails if z < 0 else swapped(tails)


def continued_fraction(first: Real, term: Callable[[int], tuple[Real, Real]]) -> Real:
    """first + a1 / (b1 + a2 / (b2 + ...)), where term(n) is (an, bn), by Lentz's method."""
    value, upper, lower, n = first, first, mp.zero, 0
    while True:
        n += 1
        a, b = term(n)
        upper, lower = b + a / upper, 1 / (b + a * lower)
        value *= upper * lower
        if abs(upper * lower - 1) < 100 * mp.eps and n % 2 == 1:
            return value


def gamma(a: Real, x: Real) -> Tails:
    front = mp.exp(a * mp.log(x) - x - mp.loggamma(a))
    if x < a + 10:
        lower = front / a * mp.hyp1f1(1, a + 1, x, maxterms=10**7)
        return lower, 1 - lower
    upper = front / continued_fraction(x + 1 - a, lambda n: (n * (a - n), x + 2 * n + 1 - a))
    return 1 - upper, upper


def log_beta(*shapes: Real) -> Real:
    return sum(mp.loggamma(a) for a in shapes) - mp.loggamma(sum(shapes))


def beta(a: Real, b: Real, x: Real, rest: Real) -> Tails:
    """`rest` is 1 - x, which the caller may know to more digits."""
    if x * (b + 1) > rest * (a + 1):
        return swapped(beta(b, a, rest, x))

    def term(n: int) -> tuple[Real, Real]:
        m = n // 2
        top = -(a + m) * (a + b + m) if n % 2 else m * (b - m)
        return top * x / ((a + n - 1) * (a + n)), mp.one

    front = mp.exp(a * mp.log(x) + b * mp.log(rest) - log_beta(a, b)) / a
    lower = front / continued_fraction(mp.one, term)
    return lower, 1 - lower


def folded_student(df: Real, z: Real) -> Tails:
    return beta(mp.mpf(0.5), df / 2, z * z / (df + z * z), df / (df + z * z))


def symmetric(z: Real, beyond: Real) -> Tails:
    """`beyond` is P[|Z| > |z|]."""
    tails = beyond / 2, 1 - beyond / 2
    return tails if z < 0 else swapped(tails)


def skew_normal(skewness: Real, z: Real) -> Tails:
    if skewness < 0:
        return swapped(skew_normal(-skewness, -z))
    outside = normal(abs(z))[1]
    # P[Z <= -|z|] is Owen's integral from the skewness to infinity, here scaled to about 1.
    width = min(1 / (z * z * skewness + abs(z)), 1 + skewness)

    def integrand(u: Real) -> Real:
        t = u * width
        decay = mp.exp(-z * z * t * (skewness + t / 2))
        return decay * (1 + skewness**2) / (1 + (skewness + t) ** 2)

    thin = mp.quad(integrand, [0, 1, 30, mp.inf]) * width / mp.pi
    thin *= mp.exp(-z * z * (1 + skewness**2) / 2) / (1 + skewness**2)
    return (thin, 1 - thin) if z < 0 else (mp.erf(z / mp.sqrt(2)) + thin, 2 * outside - thin)
