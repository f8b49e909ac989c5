"""The least-squares coefficient of one regressor, beside a design's controls."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.errors import InputError, listing
from rootn.inference import jumps, sandwich
from rootn.inference.hat import Hat
from rootn.inference.intervals import skewed_estimate
from rootn.linear.absorb import FixedEffects, classic_counts
from rootn.linear.design import Design
from rootn.linear.precision import single_precision_residue
from rootn.linear.responses import Responses
from rootn.linear.span import HeldSpan, StreamedSpan
from rootn.result import Estimate
from rootn.tolerances import DEPENDENT, EXACT_FIT


@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares:
    """A fit, on rows times the roots of their weights."""

    design: Design
    name: str
    span: HeldSpan | StreamedSpan  # of the controls
    regressor: Floats  # its residual on them
    square: float  # that residual's sum of squares
    estimate: float
    residuals: Floats

    @classmethod
    def of(
        cls, design: Design, name: str, span: HeldSpan | StreamedSpan, d: Floats, y: Floats
    ) -> LeastSquares:
        """The slope between two residuals."""
        square = float(d @ d)
        estimate = float(d @ y / square)
        residuals = -estimate * d
        residuals += y
        return cls(design, name, span, d, square, estimate, residuals)

    @property
    def rank(self) -> int:
        return self.design.partialled.rank + len(self.span.transform) + 1

    @property
    def influence(self) -> Floats:
        """The weights of the outcomes in the estimate."""
        return self.regressor / self.square

    @property
    def scores(self) -> Floats:
        """Each row's term in the estimate's error."""
        scores = self.influence
        scores *= self.residuals
        return scores

    @property
    def plain_variance(self) -> float:
        """Under independent noise of equal variance."""
        return float(self.residuals @ self.residuals) / (self.design.n - self.rank) / self.square

    def variance(self, errors: str) -> sandwich.Variance:
        design, found = self.design, self.covariance(self.residuals, errors)
        with design.threads():
            noise = self.residuals @ self.residuals
        if found.variance * self.square * design.n <= EXACT_FIT * noise:
            raise InputError(
                f"The outcome is fitted exactly in every {'cluster' if design.cluster else 'row'} "
                f"that bears on {self.name!r}, so the estimate's error cannot be measured."
            )
        return found

    def variance_ratio(self, errors: str) -> sandwich.Variance:
        """The variance over `plain_variance`."""
        variance, df = self.variance(errors)
        return sandwich.Variance(variance / self.plain_variance, df)

    def jump(self, errors: str) -> float:
        """See `inference.jumps`; classic errors allow for none."""
        if errors == "classic":
            return 0.0
        cluster = self.design.cluster
        if self.design.weights is None and cluster in self.design.absorb:  # its totals are all 0
            cluster = None
        return jumps.jump(self.regressor, self.residuals, cluster) / self.square

    def interval(
        self,
        level: float,
        errors: str,
        diagnostics: Mapping[str, Any] | None = None,
        allowance: float = 0.0,
    ) -> Estimate:
        """`allowance` is a bias that cannot be ruled out, and counts as further noise."""
        with self.design.threads():
            (variance, df), jump = self.variance(errors), self.jump(errors)
        fit = skewed_estimate(self.estimate, variance + allowance**2, jump, level, df, diagnostics)
        return replace(fit, scores=self.scores)

    def covariance(self, residuals: Floats, errors: str) -> sandwich.Variance:
        """That of the regressor's coefficients for other outcomes, which leave these residuals."""
        with self.design.threads():
            return self._classic(residuals) if errors == "classic" else self._robust(residuals)

    def _robust(self, residuals: Floats) -> sandwich.Variance:
        direction = self.regressor * self.square**-0.5
        hat = hat_of(self.design, self.span, direction[None])
        variance, df = sandwich.robust(direction, residuals, hat, self.design.dependence)
        return sandwich.Variance(variance / self.square, df)

    def _classic(self, residuals: Floats) -> sandwich.Variance:
        absorb, dependence = self.design.absorb, self.design.dependence
        scores = self.influence * residuals
        if not absorb:
            return sandwich.classic(scores, self.rank, dependence)
        charged, counted = classic_counts(absorb, dependence.ways)
        rank = self.rank - FixedEffects(absorb, None).rank + charged
        return sandwich.classic(scores, rank, dependence, counted)


def hat_of(design: Design, span: HeldSpan | StreamedSpan, further: Floats) -> Hat:
    """That of a fit on the controls in `span` and on `further` rows, orthogonal to all before."""
    partialled = design.partialled

    def residualise(vectors: Floats) -> Floats:
        projected = np.atleast_2d(design.project(partialled.unweighted(vectors)))
        return span.fit(projected)[1].reshape(vectors.shape) - (vectors @ further.T) @ further

    basis = span.with_rows(partialled.basis, further)
    return Hat(basis, partialled.factors, partialled.weights, residualise)


def least_squares(responses: Responses, subset: Ints | None = None) -> LeastSquares:
    """The last response on the first and on the controls in `subset`, by default all.

    A fit that leaves nothing of either is refused, with the names of the controls at fault.
    """
    design, name = responses.design, responses.name
    with design.threads():
        fits = responses.on(subset)
        if design.partialled.rank + len(fits.span.transform) + 1 >= design.n:
            raise InputError(
                f"Least squares on these controls fits all {design.n:,} rows exactly, and leaves "
                "nothing to measure its error. Use fewer controls."
            )
        d, y = fits.residuals[0], fits.residuals[-1]
        totals, rounding = responses.squares, responses.source.rounding
        stored = single_precision_residue(responses, subset, fits.coefficients[0], float(d @ d))
        if d @ d <= DEPENDENT * totals[0] + rounding[0] + stored:
            names = _involved(design, subset, fits.coefficients[0])
            one = len(names) == 1
            raise InputError(
                f"The {responses.role} {name!r} is "
                f"{'the same as the control' if one else 'a combination of the controls'} "
                f"{listing(names)}, so its own effect cannot be told apart. "
                f"Exclude {'that one' if one else 'one of them'}."
            )
        fit = LeastSquares.of(design, name, fits.span, d, y)
        left = fit.residuals @ fit.residuals
    if left <= EXACT_FIT * totals[-1] + rounding[-1] + fit.estimate**2 * rounding[0]:
        coefficients = fits.coefficients[-1] - fit.estimate * fits.coefficients[0]
        names = _involved(design, subset, coefficients, np.sqrt(totals[-1]))
        if fit.estimate**2 * fit.square > DEPENDENT * totals[-1]:
            names.insert(0, repr(name))
        raise InputError(
            f"The outcome is an exact function of {listing(names)}, so there is no error to "
            "measure. Is it, or a part of it, among the controls?"
        )
    return fit


def partialling_out(responses: Responses, residuals: Floats) -> LeastSquares:
    """The slope between two projected residuals that something other than least squares left."""
    (d, y), design = residuals, responses.design
    if d @ d <= DEPENDENT * responses.squares[0]:
        raise InputError(f"The controls leave no variation in the treatment {responses.name!r}.")
    return LeastSquares.of(design, responses.name, HeldSpan.of(residuals[:0]), d, y)


def _involved(
    design: Design, subset: Ints | None, coefficients: Floats, size: float = 0.0
) -> list[str]:
    """The names of the controls whose coefficients are more than rounding error."""
    used = np.flatnonzero(abs(coefficients) > 1e-5 * abs(coefficients).max(initial=size))
    return [repr(design.names[int(j)]) for j in (used if subset is None else np.sort(subset[used]))]
