"""Score every product of two or of three variables, since its parts may give no hint of it.

`lanes` has a row for each row of data: its variance, and then its residuals. A gain is a sum of
squared z statistics, and is 0 unless the variables' places rise.
"""

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.kernels.blocks import row_blocks, sum_blocks
from rootn.nuisance.terms.variables import Variables

CAP = 0.6  # in scales; a line that is capped there resembles a line, a step and a wave
SEARCHING = "Searching for products"


def pair_gains(variables: Variables, chosen: Ints, lanes: Floats) -> Floats:
    inputs, ranges = variables.take(chosen), variables.marginals.ranges[chosen]
    np.clip(inputs, ranges[:, :1], ranges[:, 1:2], out=inputs)
    centres, scales = inputs.mean(axis=1, keepdims=True), 1 / ranges[:, 2:]

    def moments(rows: slice) -> Floats:
        x = ((inputs[:, rows] - centres) * scales).astype(np.float32)
        return _moments(x, np.sqrt(lanes[rows, 0]), lanes[rows, 1:].T)

    blocks = row_blocks(len(lanes), len(chosen), least=4 * len(chosen))
    return _gains(sum_blocks(moments, blocks, SEARCHING))


def triple_gains(variables: Variables, chosen: Ints, lanes: Floats) -> Floats:
    x = variables.values([(variables.line(j),) for j in chosen.tolist()])
    np.clip(x, -CAP, CAP, out=x)
    x -= x.mean(axis=1, keepdims=True)
    sds, residuals = np.sqrt(lanes[:, 0]), lanes[:, 1:].T.copy()
    gains = np.zeros((len(x),) * 3)
    for i, first in enumerate(x[:-2]):
        gains[i, i + 1 :, i + 1 :] = _gains(_moments(x[i + 1 :], sds * first, residuals * first))
    return gains


def _moments(x: Floats, sds: Floats, residuals: Floats) -> Floats:
    """For each pair of rows of `x`, the variance of their product's score, and then the scores."""
    spread = x * x * sds
    return np.array([spread @ spread.T, *((x * one) @ x.T for one in residuals)])


def _gains(moments: Floats) -> Floats:
    return np.triu(np.square(moments[1:]).sum(axis=0) / (moments[0] + 1e-10), 1)
