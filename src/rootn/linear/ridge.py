"""Least squares under a normal prior on each coefficient, from sums over blocks of rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rootn.arrays import Floats
from rootn.inference.hat import Hat
from rootn.linear.basis import scattered_inverse_root, squares
from rootn.linear.partialled import Partialled
from rootn.linear.residualised import Residualised, project
from rootn.linear.span import StreamedSpan
from rootn.tolerances import DEPENDENT, EXACT_FIT

MOST_CELLS_HELD = 2**22


class Posterior(NamedTuple):
    """What a round of fitting says about the coefficients."""

    coefficients: Floats
    determined: Floats  # the share of each that the data decide, and not its prior
    noise: float  # the residual standard deviation


@dataclass(frozen=True, eq=False, repr=False)
class Ridge:
    """A fit on rows times the roots of their weights.

    Attributes:
        prior: Each coefficient's prior standard deviation.
        span: Its `transform` T has T'T = (X'X + noise² / prior²)⁻¹.
    """

    source: Residualised
    partialled: Partialled
    prior: Floats
    posterior: Posterior
    span: StreamedSpan
    residuals: Floats

    @classmethod
    def of(
        cls,
        source: Residualised,
        partialled: Partialled,
        gram: Floats,
        y: Floats,
        prior: Callable[[Posterior], Floats],
        rounds: int,
    ) -> Ridge:
        """`y` is projected. Each round takes its `prior` from the posterior of the last."""
        cross, total, df = source.products(y), float(y @ y), source.n - partialled.rank
        sds, posterior, transform, scales = solved(gram, cross, total, df, prior, rounds)
        span = StreamedSpan(source, np.arange(len(gram)), scales, transform * scales)
        residuals = y - span.combined((transform @ cross)[None])[0]
        return cls(source, partialled, sds, posterior, span, residuals)

    def functionals(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """For each row c, the weights of y in c'coefficients, and what they leave of c unbalanced.

        The second is in prior standard deviations, so its square is the variance of the bias.
        """
        transform = self.span.whiten
        coordinates = contrasts @ transform.T
        left = (coordinates @ transform) * self.posterior.noise**2 / self.prior
        return self.span.combined(coordinates), left

    def left_of(self, vectors: Floats) -> Floats:
        """The residuals that the same fit leaves of each row of `vectors`."""
        return self.span.fit(self.projected(vectors))[1]

    def projected(self, vectors: Floats) -> Floats:
        """What the partialled-out regressors alone leave of them."""
        return project(self.partialled.unweighted(vectors), self.partialled)

    def hat(self) -> Hat:
        """Its basis is not orthonormal, but leaving a unit out works as for least squares."""
        partialled = self.partialled
        if self.source.n * len(self.prior) > MOST_CELLS_HELD:
            return Hat(
                self.span.with_rows(partialled.basis), partialled.factors, partialled.weights
            )
        basis = np.vstack([self.span.basis, partialled.basis])
        return Hat(basis, partialled.factors, partialled.weights)


def solved(
    gram: Floats,
    cross: Floats,
    total: float,
    df: int,
    prior: Callable[[Posterior], Floats],
    rounds: int,
) -> tuple[Floats, Posterior, Floats, Floats]:
    """The prior sds, the posterior, the transform and the columns' scales, from X'X, X'y, y'y."""
    posterior = Posterior(np.zeros(len(gram)), np.zeros(len(gram)), (total / df) ** 0.5 / 2)
    for _ in range(rounds):
        sds = prior(posterior)
        penalties = np.maximum((posterior.noise / sds) ** 2, DEPENDENT * gram.diagonal())
        scales = np.sqrt(gram.diagonal() + penalties)
        scaled = (gram + np.diag(penalties)) / np.outer(scales, scales)
        transform = scattered_inverse_root(scaled, 0.0) / scales
        coefficients = (transform @ cross) @ transform
        determined = 1 - penalties * squares(transform.T)
        left = total - coefficients @ (cross + penalties * coefficients)
        variance = max(left, EXACT_FIT**0.5 * total) / max(df - determined.sum(), 1)
        posterior = Posterior(coefficients, determined, variance**0.5)
    return sds, posterior, transform, scales
