"""Sparse linear regressions that follow scikit-learn's interface."""

from rootn.sparse.lasso import Lasso
from rootn.sparse.subsets import BestSubset, ExponentialWeighting, SpikeSlab

__all__ = ["BestSubset", "ExponentialWeighting", "Lasso", "SpikeSlab"]
