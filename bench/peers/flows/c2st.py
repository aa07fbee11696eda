"""Scores `npe` by the classifier two-sample test of Lueckmann et al. (2021).

Usage: python c2st.py two_moons|slcp OBSERVATIONS.csv EXE [--folds N]

The file has one observation on each line, such as the ten in the sbibm package. For each, a
classifier learns to tell 10,000 draws of `npe` from 10,000 of the true posterior. Its accuracy is
0.5 if they are alike. As in the paper it has two layers of ten units for each parameter, and is
scored by five-fold cross-validation, of which `--folds` are run.
"""

import argparse
import itertools
import subprocess
import tempfile

import numpy as np
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPClassifier

DRAWS = 10_000


def two_moons_posterior(observed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Exact: the simulator is inverted for each draw of its noise."""
    count = 100 * DRAWS
    angle, radius = rng.uniform(-np.pi / 2, np.pi / 2, count), rng.normal(0.1, 0.01, count)
    along = radius * np.cos(angle) + 0.25 - observed[0]
    across = observed[1] - radius * np.sin(angle)
    signed = along * rng.choice([-1, 1], count)
    theta = np.stack([signed - across, signed + across], 1) / np.sqrt(2)
    return np.asarray(theta[(along > 0) & (np.abs(theta) < 1).all(1)][:DRAWS])


def slcp_log_likelihood(theta: np.ndarray, observed: np.ndarray) -> np.ndarray:
    first, second = theta[:, 2] ** 4 + 1e-6, theta[:, 3] ** 4 + 1e-6
    cross = np.tanh(theta[:, 4]) * (theta[:, 2] * theta[:, 3]) ** 2
    x, y = observed[0::2, None] - theta[:, 0], observed[1::2, None] - theta[:, 1]
    determinant = first * second - cross**2
    squares = (second * x * x - 2 * cross * x * y + first * y * y).sum(0) / determinant
    return np.asarray(-squares / 2 - 2 * np.log(determinant))


def slcp_posterior(observed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """By tempering, with Metropolis steps, in one of four modes that differ only in two signs."""
    low, high = np.array([-3, -3, 0, 0, -3]), 3
    theta = rng.uniform(low, high, (DRAWS, 5))
    level = slcp_log_likelihood(theta, observed)
    powers = np.concatenate([[0], np.geomspace(1e-6, 1, 40), np.ones(25)])
    for before, power in itertools.pairwise(powers):
        if power > before:
            weights = np.exp((power - before) * (level - level.max()))
            kept = rng.choice(DRAWS, DRAWS, p=weights / weights.sum())
            theta, level = theta[kept], level[kept]
        root = np.linalg.cholesky(np.cov(theta.T))
        for size in (1, 0.3, 0.1) * 5:
            tried = theta + size * rng.standard_normal(theta.shape) @ root.T
            there = slcp_log_likelihood(tried, observed)
            moves = ((tried > low) & (tried < high)).all(1)
            moves &= np.log(rng.random(DRAWS)) < power * (there - level)
            theta[moves], level[moves] = tried[moves], there[moves]
    theta[:, 2:4] *= rng.choice([-1, 1], (DRAWS, 2))
    return theta


def c2st(reference: np.ndarray, draws: np.ndarray, folds: int) -> float:
    rows = (np.concatenate([reference, draws]) - reference.mean(0)) / reference.std(0)
    labels = np.repeat([0, 1], [len(reference), len(draws)])
    classifier = MLPClassifier((10 * rows.shape[1],) * 2, max_iter=10_000, random_state=1)
    splits = list(KFold(5, shuffle=True, random_state=1).split(rows))[:folds]
    return float(cross_val_score(classifier, rows, labels, cv=splits).mean())


def main() -> None:
    posteriors = {"two_moons": two_moons_posterior, "slcp": slcp_posterior}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=posteriors)
    parser.add_argument("observations")
    parser.add_argument("credence")
    parser.add_argument("--folds", type=int, default=5)
    args = parser.parse_args()
    observations = np.loadtxt(args.observations, delimiter=",", ndmin=2)
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/observations.npy", f"{folder}/draws.npy"]
        np.save(paths[0], observations)
        subprocess.run([args.credence, args.task, *paths], check=True)
        draws = np.load(paths[1])
    rng = np.random.default_rng(0)
    scores = [
        c2st(posteriors[args.task](observed, rng), own, args.folds)
        for observed, own in zip(observations, draws, strict=True)
    ]
    print(f"{args.task}: {np.mean(scores):.3f}, the mean of {np.round(scores, 3)}")


if __name__ == "__main__":
    main()
