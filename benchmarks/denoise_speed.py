"""Time `denoise` on simulated values, with every summary computed.

EbayesThresh and SequenceSpikeSlab run beside it where R has them.
"""

import numpy as np
from harness import in_r, main, row, seconds, side_by_side

import rootn


def values(count: int, share: float = 0.05) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.normal(size=count) + rng.laplace(0, 3, count) * (rng.random(count) < share)


def peers() -> None:
    many, few = values(10**6), values(10**4)
    side_by_side(
        "empirical-bayes, 1e6 values",
        lambda: rootn.denoise(many),
        {"EbayesThresh": in_r("library(EbayesThresh)", "ebayesthresh(x, sdev = 1)", x=many)},
    )
    exact = "general_sequence_model(x, sigma = 1, show_progress = FALSE)"
    side_by_side(
        "bayes-adjusted, 1e4 values",
        lambda: rootn.denoise(few, method="bayes-adjusted"),
        {"SequenceSpikeSlab": in_r("library(SequenceSpikeSlab)", exact, x=few)},
    )


def sparsity() -> None:
    for share in (0, 0.05, 0.9):
        x = values(10**6, share)
        for method in ("empirical-bayes", "bayes-adjusted"):
            taken = seconds(lambda x=x, method=method: rootn.denoise(x, method=method), 3)
            row(f"{method}, 1e6 values, {share:.0%} nonzero", f"{taken:.3g} s")


def options() -> None:
    choices = {
        "empirical-bayes": {},
        "unequal errors": {"stderr": "se"},
        "normal slab": {"prior": "normal"},
        "estimated scale": {"prior": rootn.Laplace("estimate")},
        "bayes": {"method": "bayes"},
        "bayes-adjusted": {"method": "bayes-adjusted"},
        "soft, sure": {"method": rootn.Soft("sure")},
        "complexity prior": {"method": rootn.DenoiseBayesAdjusted(rootn.Complexity())},
    }
    for name, chosen in choices.items():
        cells = []
        for count in (10**3, 10**4, 10**5):
            x, stderr = values(count), np.linspace(0.5, 1.5, count) if "stderr" in chosen else 1.0
            given = chosen | {"x": x, "stderr": stderr}
            cells.append(f"{1000 * seconds(lambda given=given: rootn.denoise(**given), 3):.3g} ms")
        row(name, *cells)


def large() -> None:
    x = values(10**7)
    rootn.denoise(x)  # the first touch of this much memory can cost more than the work
    row("empirical-bayes, 1e7 values", f"{seconds(lambda: rootn.denoise(x)):.3g} s")


if __name__ == "__main__":
    main(peers, sparsity, options, large)
