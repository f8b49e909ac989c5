"""Add, drop and swap among a pool of terms, exactly, by sweeps of their Gram matrix.

The table has the responses first, then the terms at unit length. A member's row holds its
coefficients; any other row holds what the members leave of it.
"""

import math

import numpy as np

from rootn.arrays import Bools, Floats, Ints
from rootn.kernels.jit import inner_kernel, kernel
from rootn.tolerances import TIED

LEAST_PIVOT = 1e-5  # a smaller share of a term's square is lost in single precision
LEAST_OWN = 2e-4  # a term with less of its own than this would only make the fit unstable
SWAP_MARGIN = 1.0
IN_BOTH = 1.5  # below 2, so that a term on many rows is judged by its sum of evidence (simulated)


@kernel
def _sweep(table: Floats, at: int) -> None:
    """Take a term into the regression, or out of it again."""
    pivot, column = table[at, at], table[at].copy()
    for r in range(len(table)):
        scale, row = column[r] / pivot, table[r]
        for c in range(len(row)):
            row[c] -= scale * column[c]
    for r in range(len(table)):
        table[r, at] = table[at, r] = column[r] / abs(pivot)
    table[at, at] = -1 / pivot


@kernel
def jackknife_ratios(
    own: Floats, residuals: Floats, is_member: bool, starts: Ints, ratios: Floats
) -> None:
    """Each coefficient's jackknife variance over its equal-variance one, for each unit residual.

    `own` is the part of each term that the other members do not explain. Cluster g has the rows
    from `starts[g]`; with no `starts`, each row stands alone.
    """
    zero, whole = np.float32(0), np.float32(1.001)
    for j in range(len(own)):
        for k in range(len(residuals)):
            term, residual = own[j], residuals[k]
            square, product, total = np.float32(1e-20), zero, zero
            for i in range(len(term)):
                square += term[i] * term[i]
                product += term[i] * residual[i]
            slope, per_square = zero if is_member else product / square, np.float32(1) / square
            for i in range(0 if len(starts) else len(term)):
                move = term[i] * (residual[i] - slope * term[i])
                move /= whole - term[i] * term[i] * per_square
                total += move * move
            for g in range(len(starts) - 1):
                move = share = zero
                for i in range(starts[g], starts[g + 1]):
                    move += term[i] * (residual[i] - slope * term[i])
                    share += term[i] * term[i]
                move /= whole - share * per_square
                total += move * move
            ratios[j, k] = total * per_square * len(term) / max(1.0 - float(slope * product), 1e-6)


@inner_kernel
def _evidence(table: Floats, ratios: Floats, j: int, df: float, units: float, toll: float) -> float:
    """About twice the log likelihood ratio for term j, less a toll for each response it serves."""
    responses = ratios.shape[1]
    at, total = responses + j, 0.0
    pivot, weakest = table[at, at], np.inf
    for k in range(responses):
        explained = table[k, at] ** 2 / abs(pivot)
        left = max(table[k, k] - explained * (pivot > 0), 1e-12)
        total += max(units * math.log1p(df * explained / (left * ratios[j, k] * units)) - toll, 0.0)
        weakest = min(weakest, df * explained / left)
    if responses != 2 or units < df:
        return total
    # The jackknife distrusts a term on a few rows. But if those rows stand out in both regressions
    # they would bias the slope, and unless they are whole clusters it costs little to fit them.
    return max(total, IN_BOTH * (df * math.log1p(weakest / df) - toll))


@inner_kernel
def _beyond_a_tie(margin: float, price: float) -> float:
    """The two sides of a step or a hinge often add exactly the same."""
    return margin + TIED * (abs(margin) + abs(price))


@inner_kernel
def _best_swap(
    table: Floats, ratios: Floats, prices: Floats, is_member: Bools, df: float
) -> tuple[int, int]:
    responses = ratios.shape[1]
    best, out, into = SWAP_MARGIN, -1, -1
    for i in range(len(prices)):
        if not is_member[i]:
            continue
        own = responses + i
        inflation = -table[own, own]
        for j in range(len(prices)):
            at = responses + j
            lean = table[own, at] / inflation
            pivot = table[at, at] + lean * table[own, at]
            if is_member[j] or pivot < max(LEAST_OWN, 1.2 * table[at, at]):
                continue
            gain = prices[i] - prices[j]
            for k in range(responses):
                change = (table[k, at] + lean * table[k, own]) ** 2 / pivot
                change -= table[k, own] ** 2 / inflation
                gain += df * change / (max(table[k, k], 1e-12) * max(ratios[i, k], ratios[j, k]))
            if gain > best:
                best, out, into = _beyond_a_tie(gain, prices[j]), i, j
    return out, into


@kernel
def add_and_drop(  # noqa: C901
    table: Floats,
    ratios: Floats,
    prices: Floats,
    is_member: Bools,
    df: int,
    clusters: int,
    toll: float,
    most: int,
    margins: Floats,
) -> None:
    """Change the members while that pays. `margins` gets each term's evidence less its price."""
    responses, size = ratios.shape[1], np.count_nonzero(is_member)
    for _ in range(2 * len(prices)):
        left = float(df - size - 1)
        worst, lowest, best, highest = -1, -0.5, -1, 0.0
        for j in range(len(prices)):
            margins[j] = -np.inf
            if is_member[j] or table[responses + j, responses + j] > LEAST_OWN:
                margins[j] = (
                    _evidence(table, ratios, j, left, min(left, clusters), toll) - prices[j]
                )
            if is_member[j] and margins[j] < lowest:
                worst, lowest = j, -_beyond_a_tie(-margins[j], prices[j])
            if not is_member[j] and size < most and margins[j] > highest:
                best, highest = j, _beyond_a_tie(margins[j], prices[j])
        if worst >= 0:
            best = -1
        elif best < 0:
            worst, best = _best_swap(table, ratios, prices, is_member, left)
            if best < 0:
                return
        for j in (worst, best):
            if j >= 0:
                _sweep(table, responses + j)
                is_member[j] = not is_member[j]
                size += 1 if is_member[j] else -1
