"""Orthonormal bases, built from Gram matrices so that they reveal rank, and projection on them."""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
from scipy.linalg import lapack

from rootn.arrays import Floats, Ints
from rootn.kernels.threads import one_thread
from rootn.tolerances import DEPENDENT

WELL_CONDITIONED = 1e-5  # of the squared length left of a unit vector after projection on the rest
WAKES_THREADS_IN_VAIN = range(64, 2000)  # sizes of the Gram matrix


def squares(vectors: Floats) -> Floats:
    """The sum of squares of a vector, or of each row."""
    return np.einsum("...i,...i->...", vectors, vectors)


def unit(vectors: Floats) -> Floats:
    """A vector, or each row, at length 1; zero stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def outside(basis: Floats, vectors: Floats) -> Floats:
    """A vector, or each row, less its projection on orthonormal rows."""
    return vectors - (vectors @ basis.T) @ basis if len(basis) else vectors


def whitener(gram: Floats, moments: Callable[[Floats], Floats]) -> Floats:
    """The r x p matrix T for which the rows of TX are an orthonormal basis for those of X.

    `gram` is XX', which loses half the digits. So vectors that are nearly in the span of the rest
    are measured again from their residuals R = CX: `moments(C)` must give [X; R] R'.
    """
    p = len(gram)
    inverse, sound, doubtful = inverse_root(gram, WELL_CONDITIONED)
    transform = np.zeros((len(sound), p))
    transform[:, sound] = inverse
    if not len(doubtful):
        return transform
    contrasts = -(gram[doubtful] @ transform.T) @ transform
    contrasts[np.arange(len(doubtful)), doubtful] = 1
    measured = moments(contrasts)
    overlap = transform @ measured[:p]
    contrasts -= overlap.T @ transform
    inverse, kept, _ = inverse_root(measured[p:] - overlap.T @ overlap, DEPENDENT)
    return np.vstack([transform, inverse @ contrasts[kept]])


def whitener_of(vectors: Floats) -> Floats:
    """`whitener` for the rows of a matrix in memory."""
    return whitener(vectors @ vectors.T, lambda contrasts: residual_moments(vectors, contrasts))


def residual_moments(vectors: Floats, contrasts: Floats) -> Floats:
    """[X; R] R', for R = `contrasts` @ X."""
    residuals = contrasts @ vectors
    return np.vstack([vectors @ residuals.T, residuals @ residuals.T])


def orthonormal(vectors: Floats, most: int | None = None) -> Floats:
    """An orthonormal basis for the rows, whose rank is known to be at most `most`."""
    n = vectors.shape[1]
    if len(vectors) <= n:
        return whitener_of(vectors) @ vectors
    basis = vectors[:0]
    for start in range(0, len(vectors), n):  # never a p x p matrix
        stacked = np.vstack([basis, vectors[start : start + n]])
        basis = whitener_of(stacked) @ stacked
        if len(basis) >= (n if most is None else most):
            break
    return basis


def square_root(gram: Floats) -> Floats:
    """A square matrix A with AA' = gram, which may be singular."""
    factor, order, rank, _ = lapack.dpstrf(gram, lower=True)
    root = np.zeros_like(gram)
    root[order - 1, :rank] = np.tril(factor)[:, :rank]
    return root


def scattered_inverse_root(gram: Floats, tolerance: float) -> Floats:
    """T with T·gram·T' = I, and a column of zeros for each vector that the others span."""
    inverse, kept, _ = inverse_root(gram, tolerance)
    transform = np.zeros((len(kept), len(gram)))
    transform[:, kept] = inverse
    return transform


def inverse_root(gram: Floats, tolerance: float) -> tuple[Floats, Ints, Ints]:
    """The inverse of the pivoted Cholesky factor, the vectors that it covers, and the rest."""
    if not len(gram) or gram.diagonal().max() <= tolerance:
        return np.empty((0, 0)), np.arange(0), np.arange(len(gram))
    # scipy has its own BLAS, whose threads, once woken, spin and slow down numpy's.
    with one_thread() if len(gram) in WAKES_THREADS_IN_VAIN else nullcontext():
        factor, pivots, rank, _ = lapack.dpstrf(gram, tol=tolerance, lower=1)
        inverse, _ = lapack.dtrtri(np.tril(factor[:rank, :rank]), lower=1, overwrite_c=1)
    pivots = pivots - 1
    return inverse, pivots[:rank], pivots[rank:]
