"""Has ArviZ open our netCDF files and repeat our checks. Usage: read_inference_data.py WRITER"""

import importlib.util
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ENGINES = [name for name in ("netCDF4", "h5netcdf") if importlib.util.find_spec(name)]
if not ENGINES or importlib.util.find_spec("arviz_stats") is None:
    print(f"SKIPPED: {sys.executable} has no ArviZ 1 with a reader of netCDF")
    sys.exit(77)

import arviz as az  # noqa: E402
import numpy as np  # noqa: E402
from numpy.testing import assert_allclose  # noqa: E402

TOWNS = ["a, b", "x]", 'say "hi"', "<script>", "Zoë 東京"]
GROUPS = {
    "posterior",
    "sample_stats",
    "log_likelihood",
    "posterior_predictive",
    "prior",
    "prior_predictive",
    "observed_data",
    "constant_data",
}


def check_contents(tree: Any, ours: dict[str, Any]) -> None:
    assert set(tree.children) == GROUPS, set(tree.children)
    assert list(tree.posterior["town"].values) == TOWNS
    assert tree.prior["effect"].dims == ("chain", "draw", "town")
    assert tree.posterior_predictive["y"].dims == ("chain", "draw", "row")
    assert tree.sample_stats["diverging"].dtype == bool
    assert_allclose(tree.posterior["effect"].sel(town="Zoë 東京").mean(), ours["effect"])


def check_figures(tree: Any, ours: dict[str, Any]) -> Any:
    assert "effect[<script>]" in az.summary(tree, var_names="effect").index
    loo = az.loo(tree, pointwise=True, reff=1)
    assert_allclose(loo.elpd_i, ours["elpd"], rtol=1e-9)
    assert_allclose(loo.pareto_k, ours["pareto_k"], atol=1e-8)
    # By default ArviZ takes one relative efficiency for all observations, and we one for each.
    assert_allclose(az.loo(tree).elpd, ours["default_elpd"], atol=0.02)
    assert_allclose(az.loo_pit(tree)["y"], ours["loo_pit"], atol=2e-3)
    assert_allclose(az.hdi(tree, var_names="effect", prob=0.89)["effect"], ours["hdi"])

    r2 = az.bayesian_r2(tree, pred_mean="mu", scale="sigma", summary=False)
    assert_allclose(np.sort(r2, None), np.sort(ours["r2"], None), atol=1e-12)
    r2 = az.residual_r2(tree, pred_mean="mu", obs_name="y", summary=False)
    assert_allclose(np.sort(r2, None), np.sort(ours["residual_r2"], None), atol=1e-12)

    tree["log_prior"] = (-0.5 * (tree.posterior["slope"] / 0.2) ** 2).to_dataset()
    theirs = [
        az.psense(tree, var_names=["slope"], group=group)["slope"]
        for group in ("prior", "likelihood")
    ]
    assert_allclose(theirs, ours["sensitivity"], rtol=0.02)
    return loo


def check_awkward(tree: Any, ours: dict[str, Any]) -> None:
    posterior = tree.posterior
    assert posterior["term"].dims == ("chain", "draw", "term_2")
    assert posterior["_a_b)_"].dims == ("chain", "draw", "term_2", "term_3")
    assert posterior["_a_b)_"].attrs["long_name"] == "(a/b) "
    assert list(posterior["term_3"].values) == ["(Intercept)", "x"]
    assert (posterior["chain_2"].values == (posterior["term"].values > 0)).all()
    assert posterior["none"].shape == (4, 500, 0)
    assert tree.observed_data["y"].to_series().to_dict() == {"Mon": 0.5, "Wed": -1, "Thu": 2}
    assert_allclose(az.loo(tree, pointwise=True, reff=1).elpd_i, ours["elpd"], rtol=1e-9)


def check(folder: Path) -> None:
    def figures(name: str) -> Any:
        return json.loads((folder / f"{name}.json").read_text())

    for engine in ENGINES:
        check_contents(az.from_netcdf(folder / "towns.nc", engine=engine.lower()), figures("towns"))
        check_awkward(
            az.from_netcdf(folder / "awkward.nc", engine=engine.lower()), figures("awkward")
        )
    weights = figures("weights")
    estimates = {
        name: check_figures(az.from_netcdf(folder / f"{name}.nc"), figures(name))
        for name in weights
    }
    theirs = az.compare(estimates, round_to="none")["weight"]
    assert_allclose([theirs[name] for name in weights], list(weights.values()), atol=1e-3)


with tempfile.TemporaryDirectory() as scratch:
    if status := subprocess.run([sys.argv[1], scratch], check=False).returncode:
        sys.exit(status)
    check(Path(scratch))
