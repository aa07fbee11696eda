"""Prints a table of high-precision values at random parameters and points, one JSON row a line.

Usage: table.py SEED [DISTRIBUTION...]. CREDENCE_REFERENCE_TABLE hands it to the tests.
"""

import json
import math
import random
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from laws import LAWS, Law
from mpmath import mp
from tails import Real

DECADES = [0.5, 0.5, 1, 1, 2, 2, 4, 4, 6, 6]  # how far each set of parameters may stray from 1
EPSILON = sys.float_info.epsilon
DIFFERENTIATED = ("log_prob", "log_cdf", "quantile")

Inputs = dict[str, Any]
Results = dict[str, tuple[Real, dict[str, Real]]]  # by method, a value and its slopes


def draw_parameters(law: Law, decades: float, rng: random.Random) -> Inputs:
    drawn: Inputs = {}
    for name, kind in law.parameters.items():
        size, share, sign = 10 ** rng.uniform(-decades, decades), rng.random(), rng.choice([-1, 1])
        low, high = drawn.get("low", 0), drawn.get("high", 0)
        drawn[name] = {
            "positive": size,
            "real": sign * size,
            "slight": sign * min(size, 1 / size),
            "logit": math.log(size),
            "probability": size / (1 + size),
            "above_low": low + size,
            "between": low + share * (high - low),
            "count": round(5 * max(size, 1 / size)),
            "few": round(5 + share * 150 * decades),
            "part": 1 + int(share * (drawn.get("population", 0) - 1)),
        }[kind]
    return drawn


def rank(x: float) -> int:
    """The position of x among the doubles."""
    return int(struct.unpack("q", struct.pack("d", abs(x)))[0]) * (-1 if x < 0 else 1)


def unrank(position: int) -> float:
    return math.copysign(struct.unpack("d", struct.pack("q", abs(position)))[0], position)


def find_point(law: Law, parameters: Inputs, side: int, probability: float) -> float:
    """Bisects for a point with about this much in its lower (0) or upper (1) tail."""
    low, high = law.support(*parameters.values())
    low, high = max(low, -1e300), min(high, 1e15 if law.discrete else 1e300)
    first, last = (int(low) - 1, int(high)) if law.discrete else (rank(low) + 1, rank(high) - 1)
    while last - first > 1:
        middle = (first + last) // 2
        x = middle if law.discrete else unrank(middle)
        try:
            tail = law.evaluate(mp.mpf(x), *map(mp.mpf, parameters.values()))[1][side]
            past = (mp.re(tail) >= probability) == (side == 0)
        except ArithmeticError:
            past = x > parameters.get("loc", 1e-290)
        first, last = (first, middle) if past else (middle, last)
    return last if law.discrete else unrank(last)


def values(law: Law, inputs: Inputs) -> dict[str, Real]:
    density, (lower, upper) = law.evaluate(*map(mp.mpf, inputs.values()))
    return {
        "log_prob": density,
        "cdf": lower,
        "survival_function": upper,
        "log_cdf": mp.log(lower) if lower < upper else mp.log1p(-upper),
        "log_survival_function": mp.log(upper) if upper < lower else mp.log1p(-lower),
    }


def with_slopes(law: Law, inputs: Inputs) -> Results:
    results: Results = {method: (value, {}) for method, value in values(law, inputs).items()}
    for name, at in inputs.items():
        # A count moves by one, and the point alone does so, since the others bound it.
        if isinstance(at, int) and name != "x":
            continue
        step = (-1 if at > 0 else 1) if isinstance(at, int) else abs(mp.mpf(at)) * mp.sqrt(mp.eps)
        try:
            moved = values(law, inputs | {name: at + step})
        except ValueError:  # a pole of the gamma function, just outside the support
            continue
        for method, (value, slopes) in results.items():
            if mp.isfinite(slope := (moved[method] - value) / step):
                slopes[name] = slope
    return results


def invert(law: Law, inputs: Inputs, probability: Real) -> Results:
    """The quantile, by Newton's method from a point next to it."""
    low, high = law.support(*list(inputs.values())[1:])
    x = mp.mpf(inputs["x"])
    for _ in range(12):
        now = values(law, inputs | {"x": x})
        density = mp.exp(now["log_prob"])
        step = (now["cdf"] - probability) / density
        if not low < x - step < high:
            break
        x -= step
        if abs(step) <= abs(x) * 1e-30:
            slopes = with_slopes(law, inputs | {"x": x})["cdf"][1]
            return {
                "quantile": (x, {n: -s / density for n, s in slopes.items()} | {"x": 1 / density})
            }
    return {}


def evaluate(law: Law, inputs: Inputs, probability: Real) -> Results:
    invertible = not law.discrete and 1e-300 < probability < 1
    return with_slopes(law, inputs) | (invert(law, inputs, probability) if invertible else {})


def rows(law: Law, parameters: Inputs, x: float, rng: random.Random) -> Iterator[Inputs]:
    """Keeps what stands at a second precision, and gradients that survive 50 ulps in the inputs."""

    def nudge(at: Real) -> Real:
        return at if isinstance(at, int) else mp.mpf(at) * (1 + 50 * EPSILON * rng.uniform(-1, 1))

    inputs = {"x": x} | parameters
    with mp.workdps(60):
        probability = float(values(law, inputs)["cdf"])
        rough: Results = {}
        with suppress(ArithmeticError, TypeError):  # nudged out of the support
            rough = evaluate(law, {n: nudge(at) for n, at in inputs.items()}, nudge(probability))
        check = evaluate(law, inputs, probability)
    with mp.workdps(80):
        exact = evaluate(law, inputs, probability)
    for method, (value, slopes) in exact.items():
        if method not in check or not abs(value - check[method][0]) <= 1e-25 * abs(value):
            continue
        at = inputs | ({"x": probability} if method == "quantile" else {})
        tolerance = 1e-13 * abs(value) + 50 * EPSILON * sum(
            abs(at[n] * s) for n, s in slopes.items()
        )
        if tolerance > abs(value) / 10 or abs(value) > sys.float_info.max:
            continue
        floor = 1e-14 if method == "log_prob" else sys.float_info.min
        row = {"distribution": law.name, "parameters": parameters, "method": method, "x": at["x"]}
        row |= {"value": float(value), "tolerance": max(float(tolerance), floor)}
        nearby = rough[method][1] if method in DIFFERENTIATED and method in rough else {}
        gradient = {
            n: float(s)
            for n, s in slopes.items()
            if not isinstance(at[n], int)
            and abs(s) < 1e300
            # The second term is the least slope that a difference of this value can show.
            and abs(s - nearby.get(n, math.inf)) + 1e-35 * abs(value / at[n])
            <= 1e-9 * abs(s) + 1e-11
        }
        yield row | ({"gradient": gradient} if gradient else {})


def law_rows(law: Law, rng: random.Random) -> Iterator[Inputs]:
    for decades in DECADES:
        parameters = draw_parameters(law, decades, rng)
        targets = [(0, rng.random())]
        targets += [
            (side, 10 ** -rng.uniform(*span)) for side in (0, 1) for span in [(1, 12), (12, 300)]
        ]
        with mp.workdps(30):
            points = {find_point(law, parameters, *target) for target in targets}
        for x in sorted(points):
            if 0 < abs(x) < sys.float_info.min:
                continue
            try:
                yield from rows(law, parameters, x, rng)
            except ArithmeticError as error:
                print(f"no rows for {law.name} {parameters} at {x}: {error}", file=sys.stderr)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for law in LAWS:
        if law.name in sys.argv[2:] or len(sys.argv) == 2:
            for row in law_rows(law, random.Random(f"{sys.argv[1]} {law.name}")):
                print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
