"""Write tests/reference/arrays.json: NumPy's results for the array functions."""

import json
from pathlib import Path
from typing import Any, Literal

import numpy as np

rng = np.random.default_rng(0)
rows: list[dict[str, Any]] = []
MODES: list[Literal["full", "same", "valid"]] = ["full", "same", "valid"]
SIDES: list[Literal["left", "right"]] = ["left", "right"]


def numbers(*shape: int) -> np.ndarray:
    return np.round(rng.normal(size=shape), 2)


def add(function: str, inputs: list[Any], wanted: list[Any], **options: object) -> None:
    def listed(arrays: list[Any]) -> list[dict[str, Any]]:
        return [{"shape": np.shape(x), "values": np.ravel(x).tolist()} for x in arrays]

    rows.append(
        {"function": function, "inputs": listed(inputs), "wanted": listed(wanted)} | options
    )


SUMS: dict[str, list[tuple[int, ...]]] = {
    "ij,kj->ik": [(2, 3), (4, 3)],
    "ii": [(3, 3)],
    "iji->ji": [(2, 3, 2)],
    "iii->i": [(2, 2, 2)],
    "ba": [(2, 3)],
    "bA,Ac": [(2, 3), (3, 2)],
    "i,j": [(2,), (3,)],
    ",i->i": [(), (3,)],
    "ij,ij->": [(2, 3), (1, 3)],
    "ij,jk->ik": [(2, 1), (3, 2)],
    "...ij,...j": [(2, 1, 2, 3), (4, 3)],
    "i...j , j... -> ...i": [(2, 3, 2), (2, 3)],
    "bi,ij,bj->b": [(4, 2), (2, 3), (4, 3)],
    "ij,kl,jk,lm->mi": [(2, 3), (2, 3), (3, 2), (3, 2)],
    "ij,j->i": [(2, 0), (0,)],
}
for subscripts, shapes in SUMS.items():
    operands = [numbers(*shape) for shape in shapes]
    add("einsum", operands, [np.einsum(subscripts, *operands)], subscripts=subscripts)

for left, right in [((2, 3), (2, 2)), ((3,), (2, 2)), ((2, 1, 2), (2,)), ((), (2,))]:
    a, b = numbers(*left), numbers(*right)
    add("kron", [a, b], [np.kron(a, b)])

for m, n in [(5, 3), (2, 6), (4, 4), (4, 5), (1, 1)]:
    a, b = numbers(m), numbers(n)
    add("convolve", [a, b], [np.convolve(a, b, mode) for mode in MODES])

for length, size in [(1, 1), (2, 2), (7, 7), (8, 8), (37, 37), (5, 9), (6, 4)]:
    signal = numbers(length, 2)
    spectrum = np.fft.rfft(signal, size, 0)
    add("rfft", [signal], [spectrum.real, spectrum.imag], size=size)
    a, b = numbers(length), numbers(length)
    add("irfft", [a, b], [np.fft.irfft(a + 1j * b, size)], size=size)

for shape in [(4, 2), (2, 4), (2, 3, 3)]:
    a = numbers(*shape)
    u, values, vt = np.linalg.svd(a, full_matrices=False)
    signs = np.sign(np.take_along_axis(u, np.abs(u).argmax(-2, keepdims=True), -2))
    add("svd", [a], [u * signs, values, vt * signs.mT])

for knots in [[0.0], [0.0, 1.0], [-1.0, 0.0, 0.0, 0.5, 2.0, 2.0]]:
    x, values = np.array([[-2, -1, -0.3, 0], [0.2, 1, 2, 3]]), numbers(len(knots))
    add("interp", [x, knots, values], [np.interp(x, knots, values, *e) for e in [(), (7, 8)]])
    add("searchsorted", [knots, x], [np.searchsorted(knots, x, s) for s in SIDES])

a = numbers(2, 3)
add("tile", [a], [np.tile(a, repeats) for repeats in [[2], [2, 1], [2, 1, 2], [0, 1]]])
add("repeat", [a], [np.repeat(a, 2), np.repeat(a, 2, 0), np.repeat(a, [2, 0, 1], -1)])
add("roll", [a], [np.roll(a, 1), np.roll(a, -4, 1), np.roll(a, 2, 0)])
add("diff", [a], [np.diff(a), np.diff(a, 2), np.diff(a, 1, 0), np.diff(a, 4)])
add("cumprod", [a], [np.cumprod(a, -1), np.cumprod(a, 0)])

text = ",\n".join(json.dumps(row) for row in rows)
(Path(__file__).parents[1] / "reference/arrays.json").write_text(f"[\n{text}\n]\n")
