"""Nanoseconds per element of log_prob, cdf and sample in SciPy/NumPy and jitted NumPyro.

Usage: python compare.py [--credence EXE]

The work: 100,000 float64 elements, scalar parameters passed at run time, one core, the least
CPU time of seven runs.
log_prob and cdf are evaluated at draws of the distribution. `EXE --json` prints one JSON object
of the same figures, such as {"Normal.log_prob": 0.4, ...}.
"""

import argparse
import json
import os
import subprocess
import time
import timeit
from collections.abc import Callable
from functools import partial

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import jax  # noqa: E402  (thread pools size themselves on import)
import numpy as np  # noqa: E402
from numpyro import distributions  # noqa: E402
from scipy import stats  # noqa: E402

jax.config.update("jax_enable_x64", True)
SIZE = 100_000
CASES = {
    "Normal": ((0.5, 2.0), stats.norm(0.5, 2.0)),
    "Gamma": ((2.5, 0.5), stats.gamma(2.5, scale=2.0)),
    "Gamma-small": ((0.4, 0.5), stats.gamma(0.4, scale=2.0)),
    "Beta": ((2.0, 5.0), stats.beta(2.0, 5.0)),
    "Beta-fractional": ((2.3, 5.7), stats.beta(2.3, 5.7)),
    "Beta-small": ((0.4, 0.7), stats.beta(0.4, 0.7)),
    "StudentT": ((4.0, 0.0, 1.0), stats.t(4.0)),
    "StudentT-fractional": ((4.7, 0.0, 1.0), stats.t(4.7)),
    "Poisson": ((30.0,), stats.poisson(30.0)),
    "Poisson-small": ((3.5,), stats.poisson(3.5)),
}


def per_element(call: Callable[[], object]) -> float:
    call()
    return 1e9 * min(timeit.repeat(call, timer=time.process_time, number=1, repeat=7)) / SIZE


def finished(call: Callable[..., object], *arguments: object) -> object:
    return jax.block_until_ready(call(*arguments))


def measure(name: str) -> dict[str, tuple[float, float]]:
    parameters, frozen = CASES[name]
    family, rng = getattr(distributions, name.partition("-")[0]), np.random.default_rng(0)
    x = frozen.rvs(SIZE, random_state=rng)
    on_device, key = jax.numpy.asarray(x), jax.random.key(0)
    log_prob = frozen.logpmf if name.startswith("Poisson") else frozen.logpdf
    methods = {
        "log_prob": (lambda: log_prob(x), lambda p, x, k: family(*p).log_prob(x)),
        "cdf": (lambda: frozen.cdf(x), lambda p, x, k: family(*p).cdf(x)),
        "sample": (
            lambda: frozen.rvs(SIZE, random_state=rng),
            lambda p, x, k: family(*p).sample(k, (SIZE,)),
        ),
    }
    figures = {}
    for method, (in_scipy, in_jax) in methods.items():
        jitted = jax.jit(in_jax)
        figures[f"{name}.{method}"] = (
            per_element(in_scipy),
            per_element(partial(finished, jitted, parameters, on_device, key)),
        )
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--credence")
    program = parser.parse_args().credence
    ours = json.loads(subprocess.check_output([program, "--json"])) if program else {}
    print("| kernel | scipy | numpyro | credence | faster peer / credence |\n|---|---|---|---|---|")
    ratios = []
    for name in CASES:
        for kernel, peers in measure(name).items():
            own = "- | -"
            if ours:
                ratios.append(min(peers) / ours[kernel])
                own = f"{ours[kernel]:.2f} | {ratios[-1]:.2f}"
            print(f"| {kernel} | {peers[0]:.2f} | {peers[1]:.2f} | {own} |", flush=True)
    if ratios:
        print(f"\ngeometric mean {stats.gmean(ratios):.2f}, lowest {min(ratios):.2f}")


if __name__ == "__main__":
    main()
