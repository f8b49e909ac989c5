"""Every coefficient with its standard error. `x` has a centred row of unit length a column."""

from typing import NamedTuple

import numpy as np

from rootn.arrays import Bools, Floats
from rootn.errors import InputError
from rootn.problems.coefficients.scaled import SPANNED, outcome_lasso

IN_NULL_SPACE = 1e-8


class Fit(NamedTuple):
    """An entry for each column that is `identified`, that is, not spanned by the others."""

    identified: Bools
    estimate: Floats
    stderr: Floats
    dof: Floats


def debiased_lasso(x: Floats, y: Floats, nodewise: Floats) -> Fit:
    """b + z'r / z'x for each column x with nodewise residual z, adjusted for the lasso's size."""
    rows = len(y) - 1
    lasso = outcome_lasso(x, y, rows)
    residuals, dof = lasso.residuals[0], rows - int(lasso.sizes[0])
    _require_noise(y, residuals, dof)
    identified = np.einsum("jn,jn->j", nodewise, nodewise) > SPANNED
    influence = nodewise[identified]
    influence /= np.einsum("jn,jn->j", nodewise, x)[identified, None]
    left_out = residuals * rows / dof  # what the lasso would miss by, had it not seen the row
    estimate = lasso.coefficients[0, identified] + influence @ left_out
    squares = left_out**2 * len(y) / rows
    stderr = _stderr(influence**2, squares, squares.mean())
    return Fit(identified, estimate, stderr, np.full(len(estimate), float(dof)))


def least_squares(x: Floats, y: Floats, gram: Floats) -> Fit:
    """The debiased lasso with no nodewise penalty, which few enough columns allow."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > SPANNED * values[-1]
    identified = np.sum(vectors[:, ~kept] ** 2, axis=1) < IN_NULL_SPACE
    influence = (vectors[:, kept] / values[kept]) @ vectors[:, kept].T @ x
    estimate = influence @ y
    estimate += influence @ (y - estimate @ x)  # recovers the digits that the Gram matrix lost
    residuals, dof = y - estimate @ x, len(y) - 1 - int(kept.sum())
    _require_noise(y, residuals, dof)
    free = 1 - 1 / len(y) - np.einsum("jn,jn->n", influence, x)
    shares = np.square(influence, out=influence)
    stderr = _stderr(shares, residuals**2 / np.maximum(free, 1e-8), residuals @ residuals / dof)
    effective = np.minimum(shares.sum(axis=1) ** 2 / np.einsum("jn,jn->j", shares, shares), dof)
    return Fit(identified, estimate[identified], stderr[identified], effective[identified])


def _stderr(shares: Floats, squares: Floats, noise: float) -> Floats:
    """The larger of the sandwich and the equal-variance error.

    Among thousands of sandwiches some come out small by chance, and would be false discoveries.
    """
    return np.sqrt(np.maximum(shares @ squares, shares.sum(axis=1) * noise))


def _require_noise(y: Floats, residuals: Floats, dof: int) -> None:
    if dof < 1:
        raise InputError(f"{len(y):,} rows are too few to measure the noise beside these columns.")
    if residuals @ residuals <= SPANNED * (y @ y):
        raise InputError(
            "The outcome is constant or an exact combination of the columns, so there is no "
            "noise to measure. Exclude any column that was computed from it."
        )
