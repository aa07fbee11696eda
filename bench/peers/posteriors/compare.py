"""Time Stan, NumPyro and credence on the reference posteriors, on one pinned core."""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # NumPy and friends load after pinning, so that they start one thread
    import numpy as np

HERE = Path(__file__).resolve().parent
CORPUS = Path(os.environ.get("CREDENCE_POSTERIORS", HERE.parents[3] / "shared/posteriors"))
MODELS = sorted(path.stem for path in HERE.glob("*.stan"))
PEERS = ["stan", "numpyro"]
DRAWS = 1000  # per chain, after as many warmup iterations
COLUMNS = {
    "gradient_ns": ("gradient ns", ",.0f"),
    "compile_s": ("compile s", ".2f"),
    "sample_s": ("sample s", ".3f"),
    "gradients": ("gradients", ",.0f"),
    "ess": ("min ESS", ",.0f"),
    "ess_per_s": ("ESS/s", ",.1f"),
    "ess_per_gradient": ("ESS/gradient", ".2e"),
    "rhat": ("max R-hat", ".3f"),
    "error": ("max error/MCSE", ".2f"),
}
# Otherwise glibc may return Stan's large temporaries to the kernel on every gradient.
STAN_MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_TOP_PAD_": str(2**24)}
# The second flag has XLA compile each loop as one kernel, not dispatch it operation by operation.
XLA_FLAGS = (
    "--xla_cpu_multi_thread_eigen=false "
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
)
MAKE_FLAGS = [
    "CXX_TYPE=gcc",  # CmdStan does not recognise conda's compiler, and would skip STAN_CPP_OPTIMS
    "O=3",
    "CXXFLAGS=-march=native -DNDEBUG",
    "STAN_CPP_OPTIMS=true",
    "STAN_NO_RANGE_CHECKS=true",
    "STANCFLAGS=--O1",
    "PRECOMPILED_HEADERS=true",
    "CMDSTAN_MAIN=src/stan_main.cpp",
]

type Result = dict[str, Any]
type Draws = dict[str, np.ndarray]  # "beta[1]" -> array of shape (chains, draws)
type Run = tuple[Result, Draws]  # one per seed; no draws with --gradient-only


def run(*command: object, env: dict[str, str] | None = None) -> str:
    done = subprocess.run([str(word) for word in command], env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def reference(name: str) -> dict[str, Any]:
    return json.loads((CORPUS / name / "reference.json").read_text())


def read_chains(paths: list[Path]) -> Draws:
    """Read Stan CSV files, renaming `beta.1` to `beta[1]`."""
    import numpy as np
    import pandas as pd

    chains = [pd.read_csv(path, comment="#") for path in paths]
    return {
        re.sub(r"\.(\d+)$", r"[\1]", column): np.stack([chain[column] for chain in chains])
        for column in chains[0]
    }


def build_stan(name: str, cmdstan: Path, cache: Path, folder: Path = HERE) -> tuple[Path, float]:
    """Return the executable and the seconds it took to build, in a private copy of CmdStan."""
    home, exe = cache / "cmdstan", cache / name
    source, stamp = (folder / f"{name}.stan").read_text(), exe.with_suffix(".json")
    driver = (HERE / "stan_main.cpp").read_text()
    setup = [str(cmdstan), MAKE_FLAGS, driver]
    # conda's own flags end in -O2, which would override -O3.
    env = {key: value for key, value in os.environ.items() if key not in ("CXXFLAGS", "CPPFLAGS")}

    def make(*words: object) -> None:
        run("make", "-C", home, *MAKE_FLAGS, *words, env=env)

    ready = home / "ready.json"
    if not ready.exists() or json.loads(ready.read_text()) != setup:
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(cmdstan, home)
        (home / "src/stan_main.cpp").write_text(driver)
        (home / "empty.stan").write_text("model {}\n")
        # With LTO on the main object, every model's link would recompile all of CmdStan.
        make("CXXFLAGS_FLTO=", "src/stan_main_nochecks.o")
        make(home / "empty")  # builds the precompiled header, untimed
        ready.write_text(json.dumps(setup))
    if not stamp.exists() or json.loads(stamp.read_text())["key"] != [setup, source]:
        exe.with_suffix(".stan").write_text(source)
        start = time.perf_counter()
        make(exe)
        seconds = time.perf_counter() - start
        stamp.write_text(json.dumps({"key": [setup, source], "compile_s": seconds}))
    return exe, json.loads(stamp.read_text())["compile_s"]


def stan_engine(args: argparse.Namespace, name: str) -> Iterator[Run]:
    exe, compile_s = build_stan(name, args.cmdstan, args.cache)
    data = CORPUS / name / "data.json"
    stan = partial(run, exe, env=os.environ | STAN_MALLOC)
    with tempfile.TemporaryDirectory(dir=args.cache) as folder:
        point = Path(folder, "point.json")
        point.write_text(json.dumps(reference(name)["points"][0]["values"]))
        gradient_ns = float(stan("time_gradient", data, point))
        base = {"gradient_ns": gradient_ns, "compile_s": compile_s}
        if args.gradient_only:
            yield base, {}
            return
        paths = [Path(folder, f"chain-{chain}.csv") for chain in range(args.chains)]

        def seconds(seed: int, save_warmup: int) -> float:
            total = 0.0
            for chain, path in enumerate(paths, 1):
                words = f"id={chain} random seed={seed} sample save_warmup={save_warmup}".split()
                stan(*words, "data", f"file={data}", "output", f"file={path}", "refresh=0")
                total += float(re.findall(r"# +(\S+) seconds \(Total\)", path.read_text())[0])
            return total

        for seed in args.seeds:
            sample_s = seconds(seed, save_warmup=1)
            draws = read_chains(paths)
            if sample_s < 5:  # writing the warmup rows shows in a short run: repeat it without
                sample_s = seconds(seed, save_warmup=0)
            gradients = int(draws["n_leapfrog__"].sum())
            yield base | {"seed": seed, "sample_s": sample_s, "gradients": gradients}, draws


def numpyro_engine(args: argparse.Namespace, name: str) -> Iterator[Run]:
    import jax
    import numpy as np
    import numpyro_models
    from numpyro.infer import NUTS, util

    raw = json.loads((CORPUS / name / "data.json").read_text())
    data = {key: np.array(item) if isinstance(item, list) else item for key, item in raw.items()}
    model = partial(getattr(numpyro_models, name), data)
    potential = partial(util.potential_energy, model, (), {})
    values = {key: np.array(value) for key, value in reference(name)["points"][0]["values"].items()}
    point = jax.jit(partial(util.unconstrain_fn, model, (), {}))(values)

    def gradient_loop(x: Any, count: int, zero: float) -> Any:
        def step(_: int, carry: Any) -> Any:  # XLA cannot know that `zero` is 0
            value, gradient = jax.value_and_grad(potential)(carry[0])
            return jax.tree.map(lambda a, g: a + zero * g, carry[0], gradient), carry[1] + value

        return jax.lax.fori_loop(0, count, step, (x, 0.0))

    def chain(key: Any, x: Any) -> Any:
        def step(state: Any, _: None) -> Any:
            state = kernel.sample(state, (), {})
            return state, (state.z, state.num_steps)

        kernel = NUTS(potential_fn=potential)
        return jax.lax.scan(step, kernel.init(key, DRAWS, x), length=2 * DRAWS)[1]

    def timed(function: Callable[..., Any], *inputs: Any) -> tuple[float, Any]:
        start = time.perf_counter()
        output = jax.block_until_ready(function(*inputs))
        return time.perf_counter() - start, output

    compile_s, loop = timed(lambda: jax.jit(gradient_loop).lower(point, 1, 0.0).compile())
    count = 16
    while timed(loop, point, count, 0.0)[0] < 0.1:
        count *= 2
    gradient_ns = 1e9 * min(timed(loop, point, count, 0.0)[0] for _ in range(5)) / count
    if args.gradient_only:
        yield {"gradient_ns": gradient_ns, "compile_s": compile_s}, {}
        return

    def initial(rng: np.random.Generator) -> Any:
        """The default of both Stan and NumPyro: uniform on (-2, 2) until all is finite."""
        for _ in range(100):
            x = {key: rng.uniform(-2, 2, value.shape) for key, value in point.items()}
            if all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(loop(x, 1, 0.0))):
                return x
        raise RuntimeError(f"no finite starting point for {name}")

    compile_s, sampler = timed(lambda: jax.jit(chain).lower(jax.random.key(0), point).compile())
    constrain = partial(util.constrain_fn, model, (), {}, return_deterministic=True)
    for seed in args.seeds:
        rng, keys = np.random.default_rng(seed), jax.random.split(jax.random.key(seed), args.chains)
        times, chains = zip(*(timed(sampler, key, initial(rng)) for key in keys), strict=True)
        free, steps = jax.tree.map(lambda *leaves: np.stack(leaves), *chains)
        draws: Draws = {}
        for key, value in jax.device_get(jax.jit(jax.vmap(jax.vmap(constrain)))(free)).items():
            if value.ndim == 2:
                draws[key] = value
            else:
                draws |= {f"{key}[{i + 1}]": value[..., i] for i in range(value.shape[-1])}
        result = {"seed": seed, "gradient_ns": gradient_ns, "compile_s": compile_s}
        yield result | {"sample_s": sum(times), "gradients": int(steps.sum())}, draws


def credence_engine(args: argparse.Namespace, name: str) -> Iterator[Run]:
    command = [args.credence, name, "--data", CORPUS / name / "data.json"]
    if args.gradient_only:
        yield json.loads(run(*command, "--gradient-only").splitlines()[-1]), {}
        return
    for seed in args.seeds:
        with tempfile.TemporaryDirectory(dir=args.cache) as folder:
            result = json.loads(run(*command, "--seed", seed, "--output", folder).splitlines()[-1])
            paths = [Path(folder, f"chain-{chain}.csv") for chain in range(1, 5)]
            yield result | {"seed": seed}, read_chains(paths)


ENGINES = {"stan": stan_engine, "numpyro": numpyro_engine, "credence": credence_engine}


def score(name: str, result: Result, draws: Draws) -> Result:
    """Add the smallest bulk ESS, the largest R-hat and the largest error in MCSE units."""
    if not draws:
        return result
    import arviz as az
    import numpy as np

    target = reference(name)
    summaries, sampled = target["parameters"], target["points"][0]["values"]
    required = [key for key in summaries if key.split("[")[0] in sampled]
    if missing := [key for key in required if key not in draws]:
        raise RuntimeError(f"{name}: no draws of {missing[:5]}")
    kept = {key: draws[key][:, -DRAWS:] for key in summaries if key in draws}
    ess = float(np.min([az.ess(kept[key], method="bulk") for key in required]))
    errors = [
        abs(x.mean() - summaries[key]["mean"]) / np.hypot(az.mcse(x), summaries[key]["mcse_mean"])
        for key, x in kept.items()
    ]
    return result | {
        "ess": ess,
        "ess_per_s": ess / result["sample_s"],
        "ess_per_gradient": ess / result["gradients"],
        "rhat": float(np.max([az.rhat(kept[key]) for key in required])),
        "error": float(np.max(errors)),
    }


def combine(runs: list[Result]) -> Result:
    """Medians over seeds, except for the two checks, which keep their worst (or NaN) value."""
    import numpy as np

    return {
        key: float((np.max if key in ("rhat", "error") else np.median)([r[key] for r in runs]))
        for key in COLUMNS
        if key in runs[0]
    } | {"runs": runs}


def ratios(results: dict[str, dict[str, Result]]) -> dict[str, Result]:
    """Credence against the better peer on each measure. Above 1, credence is ahead."""
    rows: dict[str, Result] = {}
    for name, engines in results.items():
        ours, peers = engines["credence"], [engines[peer] for peer in PEERS if peer in engines]
        rows[name] = {"gradient": min(p["gradient_ns"] for p in peers) / ours["gradient_ns"]}
        for key in ("ess_per_s", "ess_per_gradient"):
            if key in ours:
                rows[name][key] = ours[key] / max(peer[key] for peer in peers)
    keys = next(iter(rows.values()))
    mean = {key: statistics.geometric_mean(row[key] for row in rows.values()) for key in keys}
    return rows | {"geometric mean": mean}


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def add_stan_arguments(parser: argparse.ArgumentParser) -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "credence-peers")
    add = parser.add_argument
    add("--cmdstan", type=Path, default=os.environ.get("CMDSTAN"), help="default: $CMDSTAN")
    add("--cache", type=Path, default=cache, help="Stan builds (default: %(default)s)")
    add("--core", type=int, default=max(os.sched_getaffinity(0)), help="the core to run on")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", choices=MODELS, default=MODELS, metavar="NAME")
    add("--engines", nargs="+", choices=list(ENGINES), default=PEERS)
    add("--credence", type=Path, metavar="EXE", help="also run credence and print ratios")
    add("--gradient-only", action="store_true", help="skip sampling")
    add("--seeds", nargs="+", type=int, default=[1], metavar="SEED", help="one run per seed")
    add("--chains", type=int, default=4, help="fewer make a quick check of the peers")
    add("--json", type=Path, metavar="FILE", help="write every measurement here")
    add_stan_arguments(parser)
    args = parser.parse_args()
    if "credence" in args.engines and not args.credence:
        parser.error("the credence engine needs --credence")
    if "stan" in args.engines and not args.cmdstan:
        parser.error("set CMDSTAN or pass --cmdstan")
    if args.credence:
        if args.chains != 4:
            parser.error("credence always runs 4 chains")
        args.credence = args.credence.resolve()
        args.engines = list(dict.fromkeys([*args.engines, "credence"]))
    args.cache = args.cache.resolve()
    return args


def main() -> None:
    args = parse_arguments()
    os.sched_setaffinity(0, {args.core})
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ.setdefault("XLA_FLAGS", XLA_FLAGS)
    sys.dont_write_bytecode = True
    args.cache.mkdir(parents=True, exist_ok=True)

    columns = dict(list(COLUMNS.items())[: 2 if args.gradient_only else None])
    results: dict[str, dict[str, Result]] = {}
    report: dict[str, Any] = {"results": results}

    def save() -> None:
        if args.json:
            args.json.write_text(json.dumps(report, indent=1) + "\n")

    print_header("model", "engine", *(title for title, _ in columns.values()))
    for name in args.models:
        for engine in args.engines:
            row = combine([score(name, *one) for one in ENGINES[engine](args, name)])
            results.setdefault(name, {})[engine] = row
            print_row(name, engine, *(format(row[key], spec) for key, (_, spec) in columns.items()))
            save()
    if args.credence and len(args.engines) > 1:
        report["ratios"] = ratios(results)
        save()
        print("\nCredence against the better peer (above 1, credence is ahead):\n")
        titles = ["model", "gradient speed", "ESS/s", "ESS/gradient"]
        print_header(*titles[: 2 if args.gradient_only else None])
        for name, row in report["ratios"].items():
            print_row(name, *(f"{value:.2f}" for value in row.values()))
    if args.credence and not args.gradient_only:
        errors = {name: engines["credence"]["error"] for name, engines in results.items()}
        worst = max(errors, key=lambda name: math.inf if math.isnan(errors[name]) else errors[name])
        print(f"\nLargest |mean - reference mean| / combined MCSE: {errors[worst]:.2f} ({worst})")


if __name__ == "__main__":
    main()
