"""Writes tests/reference/time_series.json, from statsmodels.

Usage: python time_series_table.py OUTPUT
"""

import json
import sys
from typing import Any

import numpy as np
import statsmodels.api as sm
from numpy.typing import NDArray
from scipy.linalg import block_diag, solve_discrete_lyapunov

STEPS, HORIZON = 40, 3
Array = NDArray[np.float64]


def structural(rng: np.random.Generator) -> dict[str, Any]:
    """A trend, four seasons, two waves of period 7.5, an AR(2) and two covariates, with gaps."""
    x = rng.normal(size=(STEPS + HORIZON, 2)).round(2)
    y = (rng.normal(size=STEPS).cumsum() + 2 * x[:STEPS, 0]).round(2)
    y[[0, 7, 8, 9, 23, STEPS - 1]] = np.nan
    model = sm.tsa.UnobservedComponents(
        y,
        "local linear trend",
        seasonal=4,
        freq_seasonal=[{"period": 7.5, "harmonics": 2}],
        autoregressive=2,
        exog=x[:STEPS],
        mle_regression=False,
    )

    def run(point: Array) -> Any:
        """Six scales, of the noise and then of each part; and the two AR coefficients."""
        companion = np.array([point[6:], [1, 0]])
        stationary = solve_discrete_lyapunov(companion, np.diag([point[5] ** 2, 0]))
        prior = block_diag(
            np.diag([9, 1]), 4 * (np.eye(3) - 1 / 4), np.eye(4), stationary, 25 * np.eye(2)
        )
        model.ssm.initialize_known(np.zeros(len(prior)), prior)
        model.ssm.loglikelihood_burn = 0
        return model.smooth(np.concatenate([point[:6] ** 2, point[6:]]), return_ssm=True)

    point = np.array([0.7, 0.4, 0.1, 0.3, 0.2, 0.5, 0.6, -0.3])
    gradient = [slope(lambda at: run(at).llf, point, unit) for unit in np.eye(len(point))]
    result = run(point)
    ahead = model.smooth(np.concatenate([point[:6] ** 2, point[6:]]))
    future = ahead.get_forecast(HORIZON, exog=x[STEPS:])
    parts = [ahead.level, ahead.seasonal, ahead.freq_seasonal[0], ahead.autoregressive]
    return {
        "x": x,
        "y": y,
        "point": point,
        "log_prob": result.llf,
        "gradient": gradient,
        "filtered_level": result.filtered_state[0],
        "part_means": np.transpose([part.smoothed for part in parts]),
        "level_variances": ahead.level.smoothed_cov,
        "coefficients": result.smoothed_state[-2:, 0],
        "forecast_means": future.predicted_mean,
        "forecast_variances": future.var_pred_mean,
    }


def switching(rng: np.random.Generator) -> dict[str, Any]:
    """Two regimes with their own regressions and variances, and transitions that vary."""
    x = rng.normal(size=STEPS).round(2)
    y = (rng.normal(size=STEPS) + 2 * (np.arange(STEPS) % 16 < 8)).round(2)
    model = sm.tsa.MarkovRegression(
        y, 2, exog=x, exog_tvtp=sm.add_constant(x), switching_variance=True
    )
    model.initialize_known(np.array([0.3, 0.7]))
    point = np.array([1.2, -0.8, 0.5, 0.3, 0.1, 1.9, 0.4, -0.2, 0.8, 1.3])
    result = model.smooth(point, return_raw=True)
    return {
        "regime_x": x,
        "regime_y": y,
        "regime_point": point,
        "regime_first": result.predicted_marginal_probabilities[:, 0],
        "regime_log_prob": result.llf,
        "regime_filtered": result.filtered_marginal_probabilities[0],
        "regime_smoothed": result.smoothed_marginal_probabilities[0],
    }


def slope(f: Any, at: Array, direction: Array, step: float = 2e-4) -> float:
    """A five-point stencil."""
    near, far = (f(at + h * direction) - f(at - h * direction) for h in (step, 2 * step))
    return float((8 * near - far) / (12 * step))


def main(path: str) -> None:
    rng = np.random.default_rng(1)
    table = structural(rng) | switching(rng)
    lines = [f'"{name}":{json.dumps(np.asarray(value).tolist())}' for name, value in table.items()]
    with open(path, "w") as file:
        file.write("{" + ",\n".join(lines).replace("NaN", "null") + "}\n")


if __name__ == "__main__":
    main(sys.argv[1])
