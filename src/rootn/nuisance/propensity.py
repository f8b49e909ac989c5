"""Each row's chance of each arm, by multinomial logistic regression."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from rootn.arrays import Floats
from rootn.kernels.grouped.groups import Groups
from rootn.linear.basis import scattered_inverse_root, squares
from rootn.tolerances import DEPENDENT

MOST_STEPS, SPARSE_STEPS = 50, 9
# Prior standard deviations of a standardised coefficient: at the start, the least and the most.
FIRST_SD, LEAST_SD, MOST_SD = 0.5, 0.01, 5.0


@dataclass(frozen=True, eq=False, repr=False)
class Logit:
    """Arm k's log odds against arm 0 are `coefficients[k - 1]` times `standardised(features)`."""

    centres: Floats
    scales: Floats
    coefficients: Floats
    root: Floats  # R, with R'R the inverse of the information

    @classmethod
    def of(cls, features: Floats, arms: Groups, weights: Floats | None, sparse: bool) -> Logit:
        """By maximum likelihood or, if `sparse`, with a prior variance learnt for each feature."""
        weights = np.ones(features.shape[1]) if weights is None else weights / weights.mean()
        spreads = features.std(axis=1, keepdims=True)
        scales = np.where(spreads > 0, spreads, np.inf)
        model = cls(features.mean(axis=1, keepdims=True), scales, np.empty(0), np.empty(0))
        x = model.standardised(features).astype(np.float32 if sparse else float)
        mass = arms.sums(weights)
        coefficients = np.zeros((arms.count - 1, len(x)))
        coefficients[:, 0] = np.log(mass[1:] / mass[0])
        sloped = np.broadcast_to(np.arange(len(x)) > 0, coefficients.shape)
        penalties = sloped * (FIRST_SD**-2 if sparse else 0.0)
        chosen = arms.codes == np.arange(1, arms.count)[:, None]
        single = weights.astype(x.dtype)

        def loss(at: Floats) -> tuple[float, Floats]:
            chances = _chances(at.astype(x.dtype) @ x)
            fit = single @ np.log(np.take_along_axis(chances, arms.codes[None], 0)[0])
            return float(np.sum(penalties * at**2) / 2 - fit), chances[1:]

        for step in range(SPARSE_STEPS if sparse else MOST_STEPS):
            before, chances = loss(coefficients)
            gradient = (single * (chosen - chances)) @ x.T - penalties * coefficients
            information = _information(x, chances, weights) + np.diag(penalties.ravel())
            root = scattered_inverse_root(information, DEPENDENT * information.diagonal().max())
            change = (root @ gradient.ravel()) @ root
            gain = change @ gradient.ravel()
            change = change.reshape(coefficients.shape)
            # Newton's step overshoots where an arm is rare.
            while np.vdot(change, gradient) > 1 and loss(coefficients + change)[0] > before:
                change /= 2
            coefficients += change
            if sparse and step >= 2:  # MacKay's update
                determined = 1 - penalties * squares(root.T).reshape(coefficients.shape)
                variances = coefficients**2 / np.maximum(determined, 1e-6)
                penalties = sloped / np.clip(variances, LEAST_SD**2, MOST_SD**2)
            elif not sparse and gain < 1e-16 * len(weights):
                break
        return cls(model.centres, scales, coefficients, root)

    def standardised(self, features: Floats) -> Floats:
        """An intercept, then the features."""
        return np.vstack([np.ones(features.shape[1]), (features - self.centres) / self.scales])

    def chances(self, features: Floats) -> Floats:
        """A row for each arm."""
        slopes = self.coefficients[:, 1:] / self.scales.T
        return _chances(self.coefficients[:, :1] - slopes @ self.centres + slopes @ features)


def _chances(log_odds: Floats) -> Floats:
    whole = np.vstack([np.zeros_like(log_odds[0]), log_odds])
    return np.maximum(softmax(whole, axis=0), DEPENDENT)


def _information(x: Floats, chances: Floats, weights: Floats) -> Floats:
    def block(j: int, k: int) -> Floats:
        scaled = x * np.sqrt(weights * chances[j] * abs((j == k) - chances[k])).astype(x.dtype)
        return (scaled @ scaled.T) * (1.0 if j == k else -1.0)

    arms = range(len(chances))
    return np.block([[block(j, k) for k in arms] for j in arms]).astype(float)
