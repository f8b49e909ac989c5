"""The covariance of a table of survey estimates, worked out from their scores when it is read."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rootn.arrays import Floats, Ints
from rootn.inference.survey.linearised import adjusted_totals
from rootn.inference.survey.skew import beyond_chance, with_long_tail
from rootn.inference.survey.stratified import stratified_skewness
from rootn.problems.mean.calibration import units_in
from rootn.problems.mean.data import MeanData
from rootn.problems.mean.methods.frequentist import Linearised, LinearMethod
from rootn.problems.mean.methods.quantile import on_many_ties, tied_contrast
from rootn.problems.method import source_of
from rootn.result import Estimate
from rootn.wald import LazyCovariance


class SurveyCovariance(LazyCovariance):
    """Holds only the fits, which remember their rows, so it costs nothing until it is used."""

    def __init__(self, whole: MeanData, fits: Sequence[Estimate]) -> None:
        self._whole, self._fits = whole, fits
        self._robust = source_of(fits[0]).errors == "robust"

    def __len__(self) -> int:
        return len(self._fits)

    def block(self, rows: Sequence[int]) -> Floats:
        """The scores' correlations, times the standard errors that the rows show."""
        linears = [self._linearised(row) for row in rows]
        if self._whole.design.replication:
            deviations = np.array([linear.deviations(self._robust) for linear in linears])
            covariance = deviations @ deviations.T
        else:
            covariance = self._over_stages(rows, linears)
        stderrs = np.array([self._fits[row].stderr for row in rows])
        sds = np.sqrt(covariance.diagonal().clip(0))
        scales = stderrs / np.where(sds > 0, sds, np.inf)
        covariance *= np.outer(scales, scales)
        np.fill_diagonal(covariance, stderrs**2)
        return covariance

    def df(self, rows: Sequence[int]) -> float | None:
        """Classic errors take the design's. Domains that share no unit pool theirs."""
        from rootn.inference.survey.joint import separate_df

        design = self._whole.design
        if not self._robust:
            return design.df
        fits = [self._fits[row] for row in rows]
        if design.replication or not design.sampled or not any(fit.stderr for fit in fits):
            return None
        first = design.stages.index(design.sampled[0])
        if np.bincount(np.concatenate([self._units(row, first) for row in rows])).max() > 1:
            return None
        return separate_df(*np.array([(fit.stderr**2, fit.df) for fit in fits]).T)

    def refined(self, contrast: Estimate, a: int, b: int) -> Estimate:
        """With its count of rows and, as for a mean, a long tail if it is skewed beyond chance."""
        first, second = self._data(a).rows, self._data(b).rows
        same = first is None or second is None or first[0] == second[0]
        contrast = replace(contrast, nobs=self._fits[a].nobs + (0 if same else self._fits[b].nobs))
        design = self._whole.design
        data = self._data(a)
        if self._robust and data.quantile is not None:
            tied = any(on_many_ties(self._fits[at], self._data(at)) for at in (a, b))
            return tied_contrast(contrast, self._fits[a], self._fits[b]) if tied else contrast
        bounded = not data.total and (data.binary or data.coding)
        if not self._robust or not design.sampled or bounded:
            return contrast
        if design.replication:
            pair = [self._linearised(row).deviations(robust=True) for row in (a, b)]
            skew = design.replication.units(self._whole.weights, pair[0] - pair[1]).skewness
            count = len(design.replication.scales)
        else:
            stage, at = design.sampled[0], design.stages.index(design.sampled[0])
            totals, count = np.zeros(stage.count), stage.count
            for row, sign in ((a, 1), (b, -1)):
                linear = self._linearised(row)
                own = linear.design.stages[at].score_totals(linear.scores)
                totals[self._units(row, at)] += sign * own
            skew = stratified_skewness(totals, stage.strata, stage.factors, stage.drawn)
        return with_long_tail(contrast, skew * beyond_chance(skew, count), contrast.df)

    def _data(self, row: int) -> MeanData:
        data = source_of(self._fits[row]).data
        assert isinstance(data, MeanData)
        return data

    def _linearised(self, row: int) -> Linearised:
        method = source_of(self._fits[row]).method
        assert isinstance(method, LinearMethod)
        return method.linearise(self._data(row))

    def _units(self, row: int, at: int) -> Ints:
        """Where the row's units of one stage stand in the whole sample's."""
        data, whole = self._data(row), self._whole.design.stages[at]
        if data.rows is None:
            return np.arange(whole.count)
        return units_in(whole, data.design.stages[at], data.rows)

    def _over_stages(self, rows: Sequence[int], linears: Sequence[Linearised]) -> Floats:
        from rootn.inference.survey.joint import stage_covariance  # scipy.sparse is slow to import

        design, calibration = self._whole.design, self._whole.calibration
        covariance = np.zeros((len(rows), len(rows)))
        for stage in design.sampled:
            at = design.stages.index(stage)
            terms = [
                (self._units(row, at), self._own_totals(linear, at))
                for row, linear in zip(rows, linears, strict=True)
            ]
            # Under calibration each domain's error also has a part in every unit, which combines
            # the totals of a few regressors.
            regressors = list(stage.score_totals(calibration.regressors())) if calibration else []
            terms += [(np.arange(stage.count), totals) for totals in regressors]
            mixing = np.zeros((len(rows), len(regressors)))
            for mix, linear in zip(mixing, linears, strict=True):
                if spillover := linear.design.stages[at].spillover:
                    mix[:] = spillover.coefficients
            joint = stage_covariance(stage, terms)
            joint = joint[: len(rows)] + mixing @ joint[len(rows) :]
            covariance += joint[:, : len(rows)] + joint[:, len(rows) :] @ mixing.T
        return covariance

    def _own_totals(self, linear: Linearised, at: int) -> Floats:
        """Each unit's term, less any that spills over from the calibration."""
        stage = linear.design.stages[at]
        if not self._robust or stage.is_census:
            return replace(stage, spillover=None).score_totals(linear.scores)
        absorbed = linear.absorbed[linear.design.sampled.index(stage)] if linear.absorbed else None
        totals = adjusted_totals(linear.scores, linear.shares, stage, linear.centred, absorbed)
        return totals - stage.spillover.inside if stage.spillover else totals
