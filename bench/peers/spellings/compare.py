"""Time gradients, or with --sample default runs of NUTS, beside Stan's, on one pinned core.

The models are ten posteriors from posteriordb.
EXE is the program that `posteriors.cpp` in the folder of spellings builds. It times each way in
which a model is written, and the first of them is compared with NAME.stan. Both engines take the
gradient within 0.1 of the origin of the unconstrained space.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from posteriors import compare as posteriors  # noqa: E402  (it builds and runs Stan)

HERE = Path(__file__).resolve().parent
MODELS = sorted(path.stem for path in HERE.glob("*.stan"))
ENGINES = ["stan", "credence"]


def starting_point(stan: Path, data: Path, folder: Path, seed: int = 1) -> dict[str, Any]:
    """The parameters' values at a random start, which Stan writes as a draw."""
    import numpy as np

    output = folder / "start.csv"
    words = f"sample num_warmup=0 num_samples=1 algorithm=fixed_param init=0.1 random seed={seed}"
    files = "data", f"file={data}", "output", f"file={output}", "sig_figs=18"
    posteriors.run(stan, *words.split(), *files)
    names, row = (line.split(",") for line in output.read_text().splitlines() if line[0] != "#")
    values: dict[str, list[float]] = {}
    shapes: dict[str, list[int]] = {}
    for column, text in zip(names, row, strict=True):
        name, *index = column.split(".")
        values.setdefault(name, []).append(float(text))
        shapes[name] = [int(i) for i in index]
    return {
        name: np.reshape(values[name], shape, order="F").tolist()
        for name, shape in shapes.items()
        if not name.endswith("__")
    }


def stan_microseconds(stan: Path, data: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        point = Path(folder, "point.json")
        point.write_text(json.dumps(starting_point(stan, data, Path(folder))))
        env = os.environ | posteriors.STAN_MALLOC
        return float(posteriors.run(stan, "time_gradient", data, point, env=env)) / 1000


def credence_timings(exe: Path, data: Path, name: str) -> list[tuple[float, float]]:
    """Each spelling's microseconds for a gradient, and seconds to trace and compile."""
    # Its status also tells whether the spellings are close to each other, which the table shows.
    printed = subprocess.run([exe, data, name], capture_output=True, text=True).stdout
    lines = [line for line in printed.splitlines() if line.startswith(f"{name}/")]
    found = [re.search(r"(\S+) us .* compile +(\S+) s", line) for line in lines]
    if not found or None in found:
        raise RuntimeError(f"{name}: a spelling failed:\n{printed}")
    return [(float(match[1]), float(match[2])) for match in found if match]


def stan_run(stan: Path, data: Path, seed: int) -> dict[str, float]:
    """Four default chains in turn: their CPU seconds, least bulk ESS and largest R-hat."""
    import arviz as az
    import numpy as np

    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"chain-{chain}.csv") for chain in range(4)]
        start = cpu_seconds()
        for chain, path in enumerate(paths, 1):
            words = f"id={chain} random seed={seed} sample data file={data} output refresh=0"
            env = os.environ | posteriors.STAN_MALLOC
            posteriors.run(stan, *words.split(), f"file={path}", env=env)
        seconds = cpu_seconds() - start
        draws = posteriors.read_chains(paths)
    sampled = [x for name, x in draws.items() if not name.endswith("__") and np.ptp(x) > 0]
    return {
        "seconds": seconds,
        "min_ess_bulk": float(min(az.ess(x, method="bulk") for x in sampled)),
        "max_rhat": float(max(az.rhat(x) for x in sampled)),
    }


def compare_runs(args: argparse.Namespace, stans: dict[str, Path]) -> None:
    posteriors.print_header("model", "engine", "seed", "CPU s", "least ESS", "ESS/s", "R-hat")
    for (name, stan), engine, seed in itertools.product(stans.items(), args.engines, args.sample):
        if engine == "stan":
            run = stan_run(stan, args.data.resolve() / f"{name}.json", seed)
        else:
            command = args.executable.resolve(), args.data, "--sample", name, seed
            run = json.loads(posteriors.run(*command))
        seconds, ess = run["seconds"], run["min_ess_bulk"]
        figures = f"{seconds:.2f} {ess:.0f} {ess / seconds:.2f} {run['max_rhat']:.3f}"
        posteriors.print_row(name, engine, str(seed), *figures.split())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("executable", type=Path, metavar="EXE")
    add("data", type=Path, metavar="FOLDER", help="with NAME.json for each model")
    add("--models", nargs="+", choices=MODELS, default=MODELS, metavar="NAME")
    add("--sample", nargs="+", type=int, metavar="SEED", help="sample with each seed")
    add("--engines", nargs="+", choices=ENGINES, default=ENGINES, help="those that sample")
    posteriors.add_stan_arguments(parser)
    args = parser.parse_args()
    if not args.cmdstan:
        parser.error("set CMDSTAN or pass --cmdstan")
    return args


def main() -> None:
    args = parse_arguments()
    cache = args.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    stans = {
        name: posteriors.build_stan(name, args.cmdstan, cache, HERE)[0] for name in args.models
    }
    os.sched_setaffinity(0, {args.core})
    if args.sample:
        compare_runs(args, stans)
        return
    posteriors.print_header("model", "Stan µs", "speed", "each spelling, µs", "compile s")
    ratios = []
    for name, stan in stans.items():
        theirs = stan_microseconds(stan, args.data.resolve() / f"{name}.json")
        ours = credence_timings(args.executable.resolve(), args.data, name)
        ratios.append(theirs / ours[0][0])
        posteriors.print_row(
            name,
            f"{theirs:,.1f}",
            f"{ratios[-1]:.1f}",
            ", ".join(f"{gradient:,.2f}" for gradient, _ in ours),
            ", ".join(f"{seconds:.2f}" for _, seconds in ours),
        )
    posteriors.print_row("geometric mean", "", f"{statistics.geometric_mean(ratios):.1f}", "", "")


if __name__ == "__main__":
    main()
