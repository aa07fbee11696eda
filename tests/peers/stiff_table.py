"""Write tests/reference/stiff_equations.json: stiff solutions and their sensitivities, by SciPy."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

type Slope = Callable[[np.ndarray, np.ndarray], list[Any]]


def robertson(y: np.ndarray, p: np.ndarray) -> list[Any]:
    first = p[2] * y[1] * y[2] - p[0] * y[0]
    third = p[1] * y[1] * y[1]
    return [first, -first - third, third]


def hires(y: np.ndarray, p: np.ndarray) -> list[Any]:
    bound = p[0] * y[5] * y[7] - 1.81 * y[6]
    return [
        -1.71 * y[0] + 0.43 * y[1] + 8.32 * y[2] + p[1],
        1.71 * y[0] - 8.75 * y[1],
        -10.03 * y[2] + 0.43 * y[3] + 0.035 * y[4],
        8.32 * y[1] + 1.71 * y[2] - 1.12 * y[3],
        -1.745 * y[4] + 0.43 * y[5] + 0.43 * y[6],
        -bound - 1.12 * y[6] + 0.69 * y[3] + 1.71 * y[4] - 0.43 * y[5],
        bound,
        -bound,
    ]


def van_der_pol(y: np.ndarray, p: np.ndarray) -> list[Any]:
    return [y[1], p[0] * (1 - y[0] * y[0]) * y[1] - y[0]]


def solve(
    slope: Slope, start: list[float], parameters: list[float], times: list[float]
) -> dict[str, Any]:
    """The sensitivities are to the parameters' logarithms, with slopes from a complex step."""
    p, n, step = np.array(parameters), len(start), 1e-40

    def extended(_: float, state: np.ndarray) -> np.ndarray:
        y, *tangents = state.reshape(-1, n)
        changes = [
            np.imag(slope(y + 1j * step * tangent, p + 1j * step * seed)) / step
            for tangent, seed in zip(tangents, np.diag(p), strict=True)
        ]
        return np.concatenate([slope(y, p), *changes])

    first = np.pad(start, (0, n * len(p)))
    run = solve_ivp(extended, (0, times[-1]), first, "LSODA", times, rtol=1e-12, atol=1e-18)
    assert run.success
    rows = run.y.T.reshape(len(times), -1, n)
    return {
        "start": start,
        "parameters": parameters,
        "times": times,
        "states": rows[:, 0].ravel().tolist(),
        "sensitivities": rows[:, 1:].transpose(0, 2, 1).ravel().tolist(),
    }


def solve_by_differences(
    slope: Slope, start: list[float], parameter: float, times: list[float]
) -> dict[str, Any]:
    """For a solution with sharp jumps, in which the sensitivity equations lose 7 digits."""

    def states(change: float) -> np.ndarray:
        p = np.exp([change]) * parameter
        run = solve_ivp(
            lambda _, y: slope(y, p), (0, times[-1]), start, "LSODA", times, rtol=1e-13, atol=1e-17
        )
        assert run.success
        return np.ravel(run.y.T)

    h = 1e-3
    slopes = (8 * (states(h) - states(-h)) - (states(2 * h) - states(-2 * h))) / (12 * h)
    return {
        "start": start,
        "parameters": [parameter],
        "times": times,
        "states": states(0).tolist(),
        "sensitivities": slopes.tolist(),
    }


def main() -> None:
    table = {
        "robertson": solve(robertson, [1, 0, 0], [0.04, 3e7, 1e4], [0.4, 40, 4e4, 4e8]),
        "hires": solve(hires, [1, 0, 0, 0, 0, 0, 0, 0.0057], [280, 0.0007], [5, 321.8122]),
        "van_der_pol": solve_by_differences(van_der_pol, [2, 0], 1000, [500, 1000, 3000]),
    }
    lines = [f"{json.dumps(name)}: {json.dumps(row)}" for name, row in table.items()]
    path = Path(__file__).resolve().parents[1] / "reference/stiff_equations.json"
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
