"""Times the radon regression from a CSV file to a summary, in credence and then in Bambi.

Both take one core, four chains, and the same priors and numbers of iterations.
"""

import argparse
import csv
import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path

FORMULA = "log_radon ~ floor + (1 | county) + (0 + floor | county)"
SHOWN = ["Intercept", "floor", "1|county_sigma", "floor|county_sigma", "sigma"]


def write_table(data: Path, table: Path) -> None:
    """From posteriordb's radon_all, in Stan's format."""
    columns = json.loads(data.read_text())
    with table.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["county", "floor", "log_radon"])
        names = ["county_idx", "floor_measure", "log_radon"]
        writer.writerows(zip(*(columns[name] for name in names), strict=True))


def cpu_seconds() -> float:
    """Of this process, and of the compilers that it has run."""
    usages = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def run_bambi(table: Path, iterations: int) -> None:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    import arviz
    import bambi
    import pandas

    start = cpu_seconds()
    wide = bambi.Prior("Normal", mu=0, sigma=10)
    scale = bambi.Prior("HalfNormal", sigma=1)
    varying = bambi.Prior("Normal", mu=0, sigma=scale)
    priors = {"Intercept": wide, "common": wide, "group_specific": varying, "sigma": scale}
    model = bambi.Model(FORMULA, pandas.read_csv(table), priors=priors, categorical=["county"])
    fit = model.fit(
        draws=iterations, tune=iterations, chains=4, cores=1, random_seed=1, progressbar=False
    )
    summary = arviz.summary(fit, round_to="none")
    seconds = cpu_seconds() - start
    means = " ".join(f"{summary['mean'][name]:.4f}" for name in SHOWN)
    print(
        f"Bambi {bambi.__version__}: {seconds:.1f} CPU s, "
        f"least ESS {summary['ess_bulk'].min():.0f}; means {means}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="radon's data.json")
    parser.add_argument("--credence", help="the program bench/regression")
    parser.add_argument("--iterations", type=int, default=1000, help="of warmup, and of draws")
    parser.add_argument("--table", type=Path, help="only write the CSV file, to this path")
    arguments = parser.parse_args()
    if arguments.table:
        write_table(arguments.data, arguments.table)
        return
    if not arguments.credence:
        parser.error("give --credence or --table")
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "radon.csv"
        write_table(arguments.data, table)
        command = [arguments.credence, "radon", str(table), "1", str(arguments.iterations)]
        subprocess.run(command, check=True)
        run_bambi(table, arguments.iterations)


if __name__ == "__main__":
    main()
