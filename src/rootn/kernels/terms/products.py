"""The values of terms: products of simple functions of single variables."""

import math

from rootn.arrays import Floats, Ints
from rootn.kernels.jit import kernel

# A factor's shape, for a variable x and a knot t. NO_FACTOR pads a short term.
NO_FACTOR = -1
LINEAR, SQUARE, LOG = 0, 1, 2  # x - t, (x - t)², log |x - t|
SIGN = 3  # 1 if x > t, and otherwise -1: a step that is centred, for use in products
RISE, FALL = 4, 5  # the hinges max(x - t, 0) and max(t - x, 0)
OVER, UNDER = 6, 7  # the steps x > t and x <= t
# Columns of `ranges`: curves see x held within the first two, and divided by the third.
LOW, HIGH, SCALE = 0, 1, 2


@kernel
def term_values(  # noqa: C901  (a loop for each shape, so that each vectorises)
    inputs: Floats, ranges: Floats, variables: Ints, shapes: Ints, knots: Floats, out: Floats
) -> None:
    """Fill a row of `out` for each term, whose factors are a row of each of the last arrays."""
    for term in range(len(out)):
        row = out[term]
        for i in range(len(row)):
            row[i] = 1.0
        for factor in range(shapes.shape[1]):
            shape, knot, j = shapes[term, factor], knots[term, factor], variables[term, factor]
            if shape == NO_FACTOR:
                break
            x, low, high, unit = inputs[j], ranges[j, LOW], ranges[j, HIGH], 1 / ranges[j, SCALE]
            if shape >= OVER:
                for i in range(len(row)):
                    row[i] *= (x[i] > knot) == (shape == OVER)
            elif shape == SIGN:
                for i in range(len(row)):
                    row[i] *= 1.0 if x[i] > knot else -1.0
            elif shape == LOG:
                for i in range(len(row)):
                    row[i] *= math.log(abs(min(max(x[i], low), high) - knot) * unit)
            elif shape == SQUARE:
                for i in range(len(row)):
                    row[i] *= ((min(max(x[i], low), high) - knot) * unit) ** 2
            else:
                low = knot if shape == RISE else low
                high, unit = (knot, -unit) if shape == FALL else (high, unit)
                for i in range(len(row)):
                    row[i] *= (min(max(x[i], low), high) - knot) * unit
