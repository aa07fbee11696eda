"""Fits each further kind of flow to a table, in Zuko and in credence, on one core.

Usage: python families.py TABLE.csv EXE [--columns NAME...] [--rows N] [--jitter] [--kinds KIND...]

Every fifth row is the test set. Both libraries hold out a tenth of the others, and run Adam in
float32 on batches of 256, with a cosine decay from 0.003 and gradients clipped to a norm of 10.
Both keep the best epoch. credence is given the raw columns. Zuko gets them standardised, and its
densities are converted back. For "ncsf" both get the angles 2 atan(z / 2) of the standardised
columns z. A step's time is the median epoch's, validation included, over its steps.
`--jitter` spreads rounded values over the gap between their two nearest distinct values.
"""

import argparse
import copy
import json
import os
import subprocess
import tempfile
import time
from typing import Any, NamedTuple

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import numpy as np  # noqa: E402  (thread pools size themselves on import)
import pandas as pd  # noqa: E402
import torch  # noqa: E402
import zuko  # noqa: E402
from torch import distributions  # noqa: E402

BATCH = 256
EPOCHS = {
    "naf": 20,
    "bpf": 20,
    "ncsf": 20,
    "student_t": 20,
    "mixture": 20,
    "hutchinson": 6,
    "matching": 100,
}


class Result(NamedTuple):
    step_ms: float
    test_log_prob: float  # mean over the test rows, in nats


def student_t(log_excess: torch.Tensor) -> distributions.Distribution:
    return distributions.Independent(distributions.StudentT(1 + 7 * log_excess.exp()), 1)


def mixture(
    logits: torch.Tensor, loc: torch.Tensor, log_scale: torch.Tensor
) -> distributions.Distribution:
    normals = distributions.Independent(distributions.Normal(loc, log_scale.exp()), 1)
    return distributions.MixtureSameFamily(distributions.Categorical(logits=logits), normals)


def zuko_flow(kind: str, features: int) -> Any:
    if kind in ("hutchinson", "matching"):
        return zuko.flows.CNF(features, exact=False, hidden_features=(64, 64))
    family = {"naf": zuko.flows.NAF, "bpf": zuko.flows.BPF, "ncsf": zuko.flows.NCSF}
    flow = family.get(kind, zuko.flows.MAF)(features, transforms=5, hidden_features=(64, 64))
    if kind == "student_t":
        flow.base = zuko.lazy.UnconditionalDistribution(student_t, torch.zeros(features))
    if kind == "mixture":
        weights = torch.zeros(4), torch.randn(4, features), torch.zeros(4, features)
        flow.base = zuko.lazy.UnconditionalDistribution(mixture, *weights)
    return flow


def zuko_loss(kind: str, flow: Any, x: torch.Tensor) -> Any:
    if kind != "matching":
        return -flow().log_prob(x).mean()
    noise, t = torch.randn_like(x), torch.rand(len(x))  # Zuko's time runs from data to noise
    velocity = flow.transform.f(t, x + t[:, None] * (noise - x))
    return 0.5 * (velocity - (noise - x)).square().sum(1).mean()


def run_zuko(kind: str, train: np.ndarray, test: np.ndarray) -> Result:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    centre, spread = (0, np.ones(1)) if kind == "ncsf" else (train.mean(0), train.std(0))
    rows = torch.tensor((train - centre) / spread, dtype=torch.float32)[torch.randperm(len(train))]
    held, rows = rows[: round(len(rows) / 10)], rows[round(len(rows) / 10) :]
    steps = len(rows) // BATCH
    flow = zuko_flow(kind, train.shape[1])
    adam = torch.optim.Adam(flow.parameters(), 3e-3, fused=True)
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(adam, EPOCHS[kind] * steps)
    lowest, best, times = np.inf, flow.state_dict(), []
    for _ in range(EPOCHS[kind]):
        start = time.process_time()
        for batch in torch.randperm(len(rows))[: steps * BATCH].reshape(steps, BATCH):
            adam.zero_grad()
            zuko_loss(kind, flow, rows[batch]).backward()
            torch.nn.utils.clip_grad_norm_(flow.parameters(), 10)
            adam.step()
            decay.step()
        with torch.no_grad(), torch.random.fork_rng():
            torch.manual_seed(1)
            loss = zuko_loss(kind, flow, held.repeat(4 if kind == "matching" else 1, 1)).item()
        if loss < lowest:
            lowest, best = loss, copy.deepcopy(flow.state_dict())
        times.append(time.process_time() - start)
    flow.load_state_dict(best)
    flow.transform.exact = True
    with torch.no_grad():
        log_prob = flow().log_prob(torch.tensor((test - centre) / spread, dtype=torch.float32))
    return Result(1e3 * np.median(times) / steps, log_prob.mean().item() - np.log(spread).sum())


def run_credence(program: str, kind: str, train: np.ndarray, test: np.ndarray) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/train.npy", f"{folder}/test.npy"]
        for path, rows in zip(paths, (train, test), strict=True):
            np.save(path, rows.astype(np.float32))
        command = [program, kind, *paths, str(EPOCHS[kind])]
        return Result(**json.loads(subprocess.check_output(command)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("credence")
    parser.add_argument("--columns", nargs="+")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--jitter", action="store_true")
    parser.add_argument("--kinds", nargs="+", choices=EPOCHS, default=list(EPOCHS))
    args = parser.parse_args()
    table = pd.read_csv(args.table)
    rows = (table[args.columns] if args.columns else table.select_dtypes("number")).to_numpy(float)
    rng = np.random.default_rng(0)
    if args.jitter:
        rows = rows + rng.random(rows.shape) * [np.diff(np.unique(x)).min() for x in rows.T]
    if args.rows:
        rows = rng.permutation(rows)[: args.rows]
    is_test = np.arange(len(rows)) % 5 == 0
    angles = 2 * np.arctan((rows - rows[~is_test].mean(0)) / rows[~is_test].std(0) / 2)
    print("| flow | Zuko ms | credence ms | ratio | Zuko log-prob | credence log-prob |")
    print("|---|---|---|---|---|---|")
    for kind in args.kinds:
        data = angles if kind == "ncsf" else rows
        peer = run_zuko(kind, data[~is_test], data[is_test])
        own = run_credence(args.credence, kind, data[~is_test], data[is_test])
        times = f"{peer.step_ms:.2f} | {own.step_ms:.2f} | {peer.step_ms / own.step_ms:.1f}"
        print(
            f"| {kind} | {times} | {peer.test_log_prob:.3f} | {own.test_log_prob:.3f} |", flush=True
        )


if __name__ == "__main__":
    main()
