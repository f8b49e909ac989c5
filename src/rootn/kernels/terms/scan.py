"""Score every way to multiply a term by a function of one variable, from sums in bins.

The scores only rank candidates. They treat a variable as its bins' means, and allow for the parent
and for parent x variable, but not for the model's other terms.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rootn.arrays import Floats, Ints
from rootn.kernels.jit import inner_kernel, kernel
from rootn.tolerances import TIED

LANES = 4  # a bin's sums: the variance of its scores, then the scores of up to three responses
# The last axis of the results: the straight line, then what each bend adds to it.
LINE, SQUARED, LOGGED, HINGE, STEP = range(5)
KINDS = 5
RUN = 1024  # rows that stay in the fastest cache while they meet every edge


@intrinsic
def _add_lanes(context: Any, table: Any, at: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """table[at : at + 4] += (a, b, c, d) in one instruction, which numba does not find itself."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.FloatType(), LANES)
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        place = builder.bitcast(builder.gep(start, [arguments[1]]), kind.as_pointer())
        lanes = ir.Constant(kind, None)
        for lane, value in enumerate(arguments[2:]):
            lanes = builder.insert_element(lanes, value, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(place, align=4), lanes), place, align=4)
        return context.get_dummy_value()

    return types.void(table, types.uintp, *[types.float32] * LANES), build


@kernel
def fill_bins(values: Floats, edges: Floats, codes: Ints, sums: Floats, counts: Floats) -> None:
    """Put each variable's values (a row) in the bins that its edges end; `codes` is transposed."""
    below = np.empty(RUN, np.int64)
    for start in range(0, values.shape[1], RUN):
        for j in range(len(values)):
            x = values[j, start : start + RUN]
            below[: len(x)] = 0
            for edge in edges[j]:
                if edge < np.inf:
                    for i in range(len(x)):
                        below[i] += x[i] > edge
            for i in range(len(x)):
                codes[start + i, j] = below[i]
                sums[j, below[i]] += x[i]
                counts[j, below[i]] += 1


@kernel
def widen_ends(values: Floats, lows: Floats, highs: Floats) -> None:
    """Make each column's ends hold its values."""
    for i in range(len(values)):
        for j in range(len(lows)):
            lows[j], highs[j] = min(lows[j], values[i, j]), max(highs[j], values[i, j])


@inner_kernel
def _gain(a: float, b: float, c: float, variance: float, least: float) -> float:
    return (a * a + b * b + c * c) / variance if variance > least else 0.0


@inner_kernel
def _score(
    sums: Floats, means: Floats, logs: Floats, edges: Floats, bins: int, gains: Floats, knots: Ints
) -> None:
    """One variable's gains, and the bins that end at its best hinge and step. Uses up `sums`."""
    mass = first = second = a0 = b0 = c0 = a1 = b1 = c1 = 0.0
    for k in range(bins):
        w, x = sums[k, 0], means[k]
        mass, first, second = mass + w, first + w * x, second + w * x * x
        a0, b0, c0 = a0 + sums[k, 1], b0 + sums[k, 2], c0 + sums[k, 3]
        a1, b1, c1 = a1 + sums[k, 1] * x, b1 + sums[k, 2] * x, c1 + sums[k, 3] * x
    centre, least = first / mass, 1e-5 * mass
    spread = second - centre * first
    if not spread > least:
        return
    a1, b1, c1 = a1 - centre * a0, b1 - centre * b0, c1 - centre * c0
    gains[LINE] = _gain(a1, b1, c1, spread, least)
    if bins < 3:
        return
    per_mass, per_spread = 1 / mass, 1 / spread
    for k in range(bins):
        level, slope = sums[k, 0] * per_mass, sums[k, 0] * (means[k] - centre) * per_spread
        sums[k, 1] -= level * a0 + slope * a1
        sums[k, 2] -= level * b0 + slope * b1
        sums[k, 3] -= level * c0 + slope * c1

    for kind in range(SQUARED, LOGGED + (logs[0] != logs[1])):
        total = along = square = a = b = c = 0.0
        for k in range(bins):
            w, f = sums[k, 0], means[k] ** 2 if kind == SQUARED else logs[k]
            total, along, square = (
                total + w * f,
                along + w * f * (means[k] - centre),
                square + w * f * f,
            )
            a, b, c = a + f * sums[k, 1], b + f * sums[k, 2], c + f * sums[k, 3]
        gains[kind] = _gain(a, b, c, square - total**2 * per_mass - along**2 * per_spread, least)

    w0 = w1 = w2 = a0 = b0 = c0 = a1 = b1 = c1 = 0.0  # over the bins above a knot
    for k in range(bins - 1, 0, -1):
        w, x, knot = sums[k, 0], means[k] - centre, edges[k - 1] - centre
        w0, w1, w2 = w0 + w, w1 + w * x, w2 + w * x * x
        a0, b0, c0 = a0 + sums[k, 1], b0 + sums[k, 2], c0 + sums[k, 3]
        a1, b1, c1 = a1 + sums[k, 1] * x, b1 + sums[k, 2] * x, c1 + sums[k, 3] * x
        gain = _gain(a0, b0, c0, w0 - w0 * w0 * per_mass - w1 * w1 * per_spread, least)
        if gain > gains[STEP] * (1 + TIED):
            gains[STEP], knots[STEP] = gain, k - 1
        total, along = w1 - knot * w0, w2 - knot * w1
        variance = along - knot * total - total**2 * per_mass - along**2 * per_spread
        gain = _gain(a1 - knot * a0, b1 - knot * b0, c1 - knot * c0, variance, least)
        if gain > gains[HINGE] * (1 + TIED):
            gains[HINGE], knots[HINGE] = gain, k - 1


@kernel
def scan(
    parents: Floats,
    lanes: Floats,
    codes: Ints,
    means: Floats,
    logs: Floats,
    edges: Floats,
    bins: Ints,
    gains: Floats,
    knots: Ints,
) -> None:
    """For each parent and each variable of one tile, fill `gains` and `knots` for each kind.

    `lanes` and `codes` have a row for each observation, and the tables of bins one a variable.
    """
    width = len(bins)
    starts = np.zeros(width + 1, np.uintp)  # packed, since equal strides would share cache lines
    for j in range(width):
        starts[j + 1] = starts[j] + np.uintp(bins[j] | 1)
    table = np.empty((starts[width], LANES), np.float32)
    flat, rows = table.reshape(-1), np.empty(len(codes), np.uintp)
    for at in range(len(parents)):
        flat[:] = 0
        parent, count = parents[at], np.uintp(0)
        for i in range(len(codes)):  # without a branch, since half of them would be guessed wrong
            rows[count] = i
            count += np.uintp(parent[i] != 0)
        for i in rows[:count]:
            value = parent[i]
            w = value * value * lanes[i, 0]
            a, b, c = value * lanes[i, 1], value * lanes[i, 2], value * lanes[i, 3]
            for j in range(width):
                place = (starts[j] + codes[i, j]) * np.uintp(LANES)
                _add_lanes(flat, place, w, a, b, c)  # type: ignore[call-arg]
        for j in range(width):
            own = table[starts[j] : starts[j + 1]]
            _score(own, means[j], logs[j], edges[j], bins[j], gains[at, j], knots[at, j])
