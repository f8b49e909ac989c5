"""Risk and coverage of `denoise`, on simulated values."""

import numpy as np
from harness import main, row

import rootn

METHODS = {
    "soft, universal": {"method": "soft"},
    "soft, sure": {"method": rootn.Soft("sure")},
    "soft, decay": {"method": rootn.Soft("decay", decay=1, largest=1)},
    "bayes, fixed for n = 1,000": {"method": rootn.DenoiseBayes(0.003), "prior": rootn.Normal(0.3)},
    "empirical-bayes": {},
    "bayes-adjusted": {"method": "bayes-adjusted"},
}
P = 10_000


def hard(reps: int) -> None:
    """The summed squared error as the noise shrinks and more of the values stand above it."""
    for name, options in METHODS.items():
        risks = []
        for n in (10**3, 10**4, 10**5, 10**6):
            world, rng = rootn.worlds.DecayingMeans(n, p=P), np.random.default_rng(n)
            samples = (world(rng) for _ in range(reps))
            errors = [rootn.denoise(*s.arrays, **options).mean - s.truth for s in samples]
            risks.append(f"{np.square(errors).sum(axis=1).mean():.2g}")
        row(name, *risks)


def sparse(reps: int) -> None:
    """Coverage over all values and over the nonzero ones, when 2% of them are Laplace(2)."""
    methods = {"soft": "soft", "bayes, share known": rootn.DenoiseBayes(0.02)}
    for name, method in (methods | {m: m for m in ("empirical-bayes", "bayes-adjusted")}).items():
        rng = np.random.default_rng(0)
        truths = rng.laplace(0, 2, (reps, P)) * (rng.random((reps, P)) < 0.02)
        fits = [rootn.denoise(truth + rng.normal(size=P), method=method) for truth in truths]
        held = ([fit.low for fit in fits] <= truths) & (truths <= [fit.high for fit in fits])
        row(name, held.mean(), held[truths != 0].mean())


if __name__ == "__main__":
    main(hard, sparse, reps=50)
