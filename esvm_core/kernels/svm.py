"""Coordinate ascent on the dual of the exemplar SVM. ``learning.solver`` states the problem."""

import numpy as np

from esvm_core.kernels.runtime import inline, kernel
from esvm_core.kernels.vector import convert, load, store, total, zeros


@inline
def _dot(rows: np.ndarray, i: int, vector: np.ndarray) -> float:
    sums = zeros(64, np.float32)
    for k in range(0, len(vector), 64):
        sums += convert(load(rows, i * len(vector) + k, 64), np.float32) * load(vector, k, 64)
    return total(sums)


@inline
def _add(vector: np.ndarray, rows: np.ndarray, i: int, amount: float) -> None:
    for k in range(0, len(vector), 64):
        row = convert(load(rows, i * len(vector) + k, 64), np.float32)
        store(vector, k, load(vector, k, 64) + row * amount)


@kernel
def ascend(
    rows: np.ndarray, unit: float, alphas: np.ndarray, cap: float, budget: float, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Maximise 2 Σα − ½‖w‖², with w = unit × Σ αᵢ rowsᵢ, 0 ≤ αᵢ ≤ cap and Σα ≤ budget.

    Improves ``alphas`` in place, and returns w and its product with each unit × row. The budget
    is enforced by an augmented Lagrangian: spending it has a ``price``, which is learned too.
    Rows are a multiple of 64 long.
    """
    count, length = rows.shape
    w, row = np.zeros(length, np.float32), np.empty(length, np.float32)
    curvature, products = np.zeros(count), np.empty(count)
    for i in range(count):
        if alphas[i] > 0:
            _add(w, rows, i, alphas[i] * unit)
    spent, price, stiffness = alphas.sum(), 0.0, 2.0 / budget
    order, active, random = np.arange(count), count, 1
    for _ in range(1000):
        worst, place = 0.0, 0
        for k in range(active - 1, 0, -1):  # shuffle, the same way on every run
            random = random * 48271 % 2147483647
            other = random % (k + 1)
            order[k], order[other] = order[other], order[k]
        checked_all = active == count
        while place < active:
            i = order[place]
            products[i] = _dot(rows, i, w) * unit
            charge = max(price + stiffness * (spent - budget), 0.0)
            slope = 2 - products[i] - charge
            if (alphas[i] == 0 and slope < -0.03) or (alphas[i] == cap and slope > 0.03):
                active -= 1  # firmly at its bound: leave it out until the final check
                order[place], order[active] = order[active], i
                continue
            place += 1
            if (alphas[i] == 0 and slope <= 0) or (alphas[i] == cap and slope >= 0):
                continue
            if curvature[i] == 0:
                row[:] = 0
                _add(row, rows, i, unit)
                curvature[i] = _dot(rows, i, row) * unit + stiffness
            worst = max(worst, abs(slope))
            alpha = min(max(alphas[i] + slope / curvature[i], 0.0), cap)
            _add(w, rows, i, (alpha - alphas[i]) * unit)
            spent += alpha - alphas[i]
            alphas[i] = alpha
        charge = max(price + stiffness * (spent - budget), 0.0)
        worst, price = max(worst, abs(charge - price)), charge
        if worst < tolerance:
            if checked_all:
                break
            active = count
    for i in range(count):
        products[i] = _dot(rows, i, w) * unit
    return w, products
