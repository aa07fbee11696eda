"""The univariate distributions, from their definitions, and how to pick their parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import inf

import tails
from mpmath import mp
from tails import Real, Tails, from_hazard, log_beta, swapped

Evaluation = tuple[Real, Tails]  # the log density, and both tails
Support = Callable[..., tuple[float, float]]


@dataclass(frozen=True)
class Law:
    """`parameters` maps each name to a kind that the table knows how to draw."""

    name: str
    parameters: dict[str, str]
    evaluate: Callable[..., Evaluation]
    support: Support
    discrete: bool = False


def log_normal_density(z: Real) -> Real:
    return -z * z / 2 - mp.log(2 * mp.pi) / 2


def normal(z: Real) -> Evaluation:
    return log_normal_density(z), tails.normal(z)


def changed(standard: Evaluation, slope: Real) -> Evaluation:
    """The law of x, given that of a monotonic function of x with this slope."""
    return standard[0] + mp.log(abs(slope)), standard[1] if slope > 0 else swapped(standard[1])


def located(standard: Callable[..., Evaluation]) -> Callable[..., Evaluation]:
    return lambda x, loc, scale, *shape: changed(standard((x - loc) / scale, *shape), 1 / scale)


def exponential(z: Real) -> Evaluation:
    return -z, from_hazard(z)


def gamma(z: Real, a: Real) -> Evaluation:
    return (a - 1) * mp.log(z) - z - mp.loggamma(a), tails.gamma(a, z)


def beta(z: Real, rest: Real, a: Real, b: Real) -> Evaluation:
    density = (a - 1) * mp.log(z) + (b - 1) * mp.log(rest) - log_beta(a, b)
    return density, tails.beta(a, b, z, rest)


def half_student(z: Real, df: Real = 1) -> Evaluation:
    df = mp.mpf(df)
    density = -(df + 1) / 2 * mp.log1p(z * z / df) - log_beta(df / 2, 0.5) - mp.log(df / 4) / 2
    return density, tails.folded_student(df, z)


def student(z: Real, df: Real = 1) -> Evaluation:
    density, (_, beyond) = half_student(z, df)
    return density - mp.ln2, tails.symmetric(z, beyond)


def logistic(z: Real) -> Evaluation:
    lower, upper = tails.logistic(z)
    return mp.log(lower * upper), (lower, upper)


def gumbel(z: Real) -> Evaluation:
    if abs(z) > 1e6:
        raise ArithmeticError("beyond the range of the table")
    return changed(exponential(mp.exp(-z)), -mp.exp(-z))


def bent(standard: Callable[[Real], Evaluation]) -> Callable[..., Evaluation]:
    return located(lambda z, c: changed(standard(mp.log1p(c * z) / c), 1 / (1 + c * z)))


def skew_normal(z: Real, skewness: Real) -> Evaluation:
    density = log_normal_density(z) + mp.log(2 * tails.normal(skewness * z)[0])
    return density, tails.skew_normal(skewness, z)


def truncated_normal(x: Real, loc: Real, scale: Real, low: Real, high: Real) -> Evaluation:
    def mass(first: Real, last: Real) -> Real:
        a, b = (tails.normal((end - loc) / scale) for end in (first, last))
        return a[1] - b[1] if first > loc else b[0] - a[0]

    whole = mass(low, high)
    density = log_normal_density((x - loc) / scale) - mp.log(scale * whole)
    return density, (mass(low, x) / whole, mass(x, high) / whole)


def triangular(x: Real, low: Real, high: Real, peak: Real) -> Evaluation:
    if x > peak:
        return changed(triangular(-x, -high, -low, -peak), -1)
    height = 2 * (x - low) / ((high - low) * (peak - low))
    return mp.log(height), (height * (x - low) / 2, 1 - height * (x - low) / 2)


def fisher(x: Real, df1: Real, df2: Real) -> Evaluation:
    total = df1 * x + df2
    return changed(beta(df1 * x / total, df2 / total, df1 / 2, df2 / 2), df1 * df2 / total**2)


def kumaraswamy(x: Real, a: Real, b: Real) -> Evaluation:
    return changed(exponential(-b * mp.log1p(-(x**a))), a * b * x ** (a - 1) / (1 - x**a))


def inverse_gaussian(x: Real, loc: Real, shape: Real) -> Evaluation:
    root = mp.sqrt(shape / x)
    density, (lower, upper) = changed(normal(root * (x / loc - 1)), root / x)
    mirror = mp.exp(2 * shape / loc) * tails.normal(root * (x / loc + 1))[1]
    return density, (lower + mirror, upper - mirror)


def modified_gaussian(x: Real, loc: Real, scale: Real, rate: Real) -> Evaluation:
    z, k = (x - loc) / scale, rate * scale
    late = mp.exp(k * k / 2 - k * z) * tails.normal(z - k)[0]
    lower, upper = tails.normal(z)
    return mp.log(rate * late), (lower - late, upper + late)


def log_choose(n: Real, k: Real) -> Real:
    return mp.loggamma(n + 1) - mp.loggamma(k + 1) - mp.loggamma(n - k + 1)


def binomial(k: Real, n: Real, p: Real, q: Real) -> Evaluation:
    mass = log_choose(n, k) + k * mp.log(p) + (n - k) * mp.log(q)
    return mass, tails.beta(n - k, k + 1, q, p) if k < n else (mp.one, mp.zero)


def negative_binomial(k: Real, r: Real, p: Real, q: Real) -> Evaluation:
    return log_choose(k + r - 1, k) + k * mp.log(p) + r * mp.log(q), tails.beta(r, k + 1, q, p)


def poisson(k: Real, rate: Real) -> Evaluation:
    return k * mp.log(rate) - rate - mp.loggamma(k + 1), swapped(tails.gamma(k + 1, rate))


def summed(
    name: str, kinds: dict[str, str], log_mass: Callable[..., Real], support: Support
) -> Law:
    @lru_cache(64)
    def masses(_digits: int, *parameters: Real) -> dict[int, Real]:
        low, high = map(int, support(*parameters))
        return {k: mp.exp(log_mass(k, *parameters)) for k in range(low, high + 1)}

    def evaluate(x: Real, *parameters: Real) -> Evaluation:
        every = masses(mp.dps, *parameters).items()
        lower, upper = (mp.fsum(m for k, m in every if (k <= x) == side) for side in (True, False))
        return log_mass(x, *parameters), (lower, upper)

    return Law(name, kinds, evaluate, support, discrete=True)


def line(*_: float) -> tuple[float, float]:
    return -inf, inf


def positive(*_: float) -> tuple[float, float]:
    return 0, inf


def unit(*_: float) -> tuple[float, float]:
    return 0, 1


def trials(n: float, *_: float) -> tuple[float, float]:
    return 0, n


def sizes(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "positive")


PLACE = {"loc": "real", "scale": "positive"}
ENDS = {"low": "real", "high": "above_low"}
SHAPES = sizes("concentration1", "concentration0")
BEND = PLACE | {"concentration": "slight"}

LAWS = [
    Law("Normal", PLACE, located(normal), line),
    Law(
        "HalfNormal",
        sizes("scale"),
        lambda x, s: changed(gamma((x / s) ** 2 / 2, mp.mpf(0.5)), x / s**2),
        positive,
    ),
    Law("LogNormal", PLACE, lambda x, *p: changed(located(normal)(mp.log(x), *p), 1 / x), positive),
    Law(
        "LogitNormal",
        PLACE,
        lambda x, *p: changed(located(normal)(mp.log(x / (1 - x)), *p), 1 / (x * (1 - x))),
        unit,
    ),
    Law("TruncatedNormal", PLACE | ENDS, truncated_normal, lambda *p: (p[2], p[3])),
    Law("SkewNormal", PLACE | {"skewness": "real"}, located(skew_normal), line),
    Law("StudentT", PLACE | sizes("df"), located(student), line),
    Law(
        "HalfStudentT",
        sizes("scale", "df"),
        lambda x, *p: located(half_student)(x, 0, *p),
        positive,
    ),
    Law("Cauchy", PLACE, located(student), line),
    Law("HalfCauchy", sizes("scale"), lambda x, s: located(half_student)(x, 0, s), positive),
    Law(
        "Laplace",
        PLACE,
        located(lambda z: (-abs(z) - mp.ln2, tails.symmetric(z, from_hazard(abs(z))[1]))),
        line,
    ),
    Law("Logistic", PLACE, located(logistic), line),
    Law("Gumbel", PLACE, located(gumbel), line),
    Law(
        "GeneralizedExtremeValue",
        BEND,
        bent(gumbel),
        lambda m, s, c: (m - s / c, inf) if c > 0 else (-inf, m - s / c),
    ),
    Law(
        "GeneralizedPareto",
        BEND,
        bent(exponential),
        lambda m, s, c: (m, inf if c > 0 else m - s / c),
    ),
    Law(
        "Uniform",
        ENDS,
        lambda x, a, b: (-mp.log(b - a), ((x - a) / (b - a), (b - x) / (b - a))),
        lambda a, b: (a, b),
    ),
    Law("Triangular", ENDS | {"peak": "between"}, triangular, lambda a, b, _: (a, b)),
    Law("Exponential", sizes("rate"), lambda x, r: changed(exponential(r * x), r), positive),
    Law(
        "Gamma",
        sizes("concentration", "rate"),
        lambda x, a, r: changed(gamma(r * x, a), r),
        positive,
    ),
    Law(
        "InverseGamma",
        sizes("concentration", "scale"),
        lambda x, a, s: changed(gamma(s / x, a), -s / x**2),
        positive,
    ),
    Law("Chi2", sizes("df"), lambda x, df: changed(gamma(x / 2, df / 2), 0.5), positive),
    Law("FisherSnedecor", sizes("df1", "df2"), fisher, positive),
    Law("Beta", SHAPES, lambda x, a, b: beta(x, 1 - x, a, b), unit),
    Law("Kumaraswamy", SHAPES, kumaraswamy, unit),
    Law(
        "Weibull",
        sizes("concentration", "scale"),
        lambda x, k, s: changed(exponential((x / s) ** k), k / x * (x / s) ** k),
        positive,
    ),
    Law(
        "Pareto",
        sizes("concentration", "scale"),
        lambda x, a, s: changed(exponential(a * mp.log(x / s)), a / x),
        lambda _, s: (s, inf),
    ),
    Law("InverseGaussian", sizes("loc", "concentration"), inverse_gaussian, positive),
    Law("ExponentiallyModifiedGaussian", PLACE | sizes("rate"), modified_gaussian, line),
    Law(
        "Bernoulli",
        {"logits": "logit"},
        lambda k, z: binomial(k, 1, *tails.logistic(z)),
        unit,
        True,
    ),
    Law(
        "Binomial",
        {"total_count": "count", "probs": "probability"},
        lambda k, n, p: binomial(k, n, p, 1 - p),
        trials,
        True,
    ),
    Law("Poisson", sizes("rate"), poisson, positive, True),
    Law(
        "NegativeBinomial",
        sizes("total_count") | {"logits": "logit"},
        lambda k, r, z: negative_binomial(k, r, *tails.logistic(z)),
        positive,
        True,
    ),
    Law(
        "NegativeBinomial2",
        sizes("mean", "concentration"),
        lambda k, m, r: negative_binomial(k, r, m / (m + r), r / (m + r)),
        positive,
        True,
    ),
    Law(
        "Geometric",
        {"probs": "probability"},
        lambda k, p: (mp.log(p) + k * mp.log1p(-p), from_hazard(-(k + 1) * mp.log1p(-p))),
        positive,
        True,
    ),
    summed(
        "BetaBinomial",
        {"total_count": "few"} | SHAPES,
        lambda k, n, a, b: log_choose(n, k) + log_beta(k + a, n - k + b) - log_beta(a, b),
        trials,
    ),
    summed(
        "Hypergeometric",
        {"population": "few", "successes": "part", "draws": "part"},
        lambda k, n, s, d: log_choose(s, k) + log_choose(n - s, d - k) - log_choose(n, d),
        lambda n, s, d: (max(0, d - n + s), min(s, d)),
    ),
]
