"""Time gradients beside Stan's on the structured models, at two sizes, on one pinned core.

Each NAME.stan here needs one of the given executables. `EXE --list` prints the names that it has.
`EXE NAME SCALE DIR` writes DIR/data.json and DIR/point.json for Stan, and prints
{"gradient_ns": ...} as its last line.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from posteriors import compare as posteriors  # noqa: E402  (it builds and runs Stan)

HERE = Path(__file__).resolve().parent
MODELS = sorted(path.stem for path in HERE.glob("*.stan"))


def measure(name: str, scale: int, ours: Path, stan: Path) -> dict[str, float]:
    """Nanoseconds for one gradient, on the same data and at the same point."""
    with tempfile.TemporaryDirectory() as folder:
        printed = posteriors.run(ours, name, scale, folder).splitlines()[-1]
        files = Path(folder, "data.json"), Path(folder, "point.json")
        env = os.environ | posteriors.STAN_MALLOC
        return {
            "credence": float(json.loads(printed)["gradient_ns"]),
            "stan": float(posteriors.run(stan, "time_gradient", *files, env=env)),
        }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("executables", nargs="+", type=Path, metavar="EXE", help="credence's benchmarks")
    add("--models", nargs="+", choices=MODELS, metavar="NAME", help="default: all that they list")
    add("--scales", nargs="+", type=int, default=[1, 10], metavar="SCALE")
    add("--json", type=Path, metavar="FILE", help="write every measurement here")
    posteriors.add_stan_arguments(parser)
    args = parser.parse_args()
    if not args.cmdstan:
        parser.error("set CMDSTAN or pass --cmdstan")
    args.owners = {
        name: exe.resolve()
        for exe in args.executables
        for name in posteriors.run(exe.resolve(), "--list").split()
    }
    args.models = args.models or [name for name in MODELS if name in args.owners]
    if missing := [name for name in args.models if name not in args.owners]:
        parser.error(f"no executable lists {', '.join(missing)}")
    args.cache = args.cache.resolve()
    return args


def main() -> None:
    args = parse_arguments()
    args.cache.mkdir(parents=True, exist_ok=True)
    stans = {
        name: posteriors.build_stan(name, args.cmdstan, args.cache, HERE)[0] for name in args.models
    }
    os.sched_setaffinity(0, {args.core})
    results: dict[str, dict[int, dict[str, float]]] = {}
    posteriors.print_header(
        "model", "scale", "credence µs", "Stan µs", "speed", "credence's growth", "Stan's growth"
    )
    for name, stan in stans.items():
        rows = results[name] = {}
        for scale in args.scales:
            row = rows[scale] = measure(name, scale, args.owners[name], stan)
            first = rows[args.scales[0]]
            posteriors.print_row(
                name,
                str(scale),
                *(f"{ns / 1000:,.1f}" for ns in row.values()),
                f"{row['stan'] / row['credence']:.2f}",
                *(f"{row[engine] / first[engine]:.1f}" for engine in row),
            )
            if args.json:
                args.json.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
