"""Coverage and length of `rootn.effect` where confounding is curved, dense or awkward.

    python benchmarks/awkward_worlds.py [curved] [rough] [dense] [awkward] [--reps 400]

Treatments and outcomes are simulated, and so are the controls but for some rough worlds'. The
default's constants were chosen on these worlds with another seed. The oracle is least squares on
the true confounding functions, with classic errors. Lengths are medians, relative to the oracle's.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from average_coverage import covariates
from harness import main, row
from rough import rough_surfaces
from scipy.special import expit

import rootn

LAWS = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "uniform": lambda rng, shape: rng.uniform(-1.7, 1.7, shape),
    "lognormal": lambda rng, shape: rng.lognormal(0, 1, shape),
    "t": lambda rng, shape: rng.standard_t(4, shape),
    "binary": lambda rng, shape: 1.0 * (rng.random(shape) < 0.4),
}


class Drawn(NamedTuple):
    y: np.ndarray
    d: np.ndarray
    controls: Any
    confounding: np.ndarray
    options: dict = {}  # noqa: RUF012
    truth: float = 1.0


def confounded(rng, controls, g, binary=False, scale=1.0):
    n = len(g)
    d = 1.0 * (rng.random(n) < expit(g - g.mean())) if binary else g + rng.standard_normal(n)
    return Drawn(d + scale * g + rng.standard_normal(n), d, controls, g)


def plain(n, p, g, law="normal", **shape):
    def world(rng):
        w = LAWS[law](rng, (p, n))
        return confounded(rng, w.T[:, rng.permutation(p)], g(w), **shape)

    return world


def skewed_noise(rng):
    drawn = plain(1500, 8, lambda w: w[0], binary=True)(rng)
    noise = 2 * np.exp(0.7 * drawn.controls[:, 0]) * (rng.gamma(0.3, size=1500) - 0.3)
    return drawn._replace(y=drawn.d + drawn.confounding + noise)


def distorted(rng):
    z = rng.standard_normal((4, 800))
    d = 1.0 * (rng.random(800) < expit([0.8, -0.5, 0.3, 0.2] @ z))
    seen = [
        np.exp(0.7 * z[0]),
        z[1] * (1 + 0.3 * np.tanh(z[0])),
        (z[2] + 0.5 * z[1] + 5) ** 2,
        np.tanh(z[3] / 2 + z[0] / 4),
    ]
    return Drawn([9, 6, 6, 6] @ z + d + rng.standard_normal(800), d, np.transpose(seen), z.T)


def clustered(sizes, p, g, whole=False, absorb=False):
    """Every other control belongs to the cluster, and so does the treatment if `whole`."""
    cluster = np.repeat(np.arange(len(sizes)), sizes)

    def world(rng):
        w, own = rng.standard_normal((p, len(cluster))), rng.standard_normal((2, len(cluster)))
        w[::2] = rng.standard_normal((len(w[::2]), len(sizes)))[:, cluster]
        shared = rng.standard_normal((2, len(sizes)))[:, cluster]
        d = g(w) + (shared[0] if whole else 0.6 * shared[0] + 0.8 * own[0])
        options = {"cluster": cluster} | ({"absorb": cluster} if absorb else {})
        return Drawn(d + g(w) + 0.6 * shared[1] + 0.8 * own[1], d, w.T, g(w), options)

    return world


def weighted(rng):
    drawn = plain(2000, 10, lambda w: 0.3 * w[0] ** 2 + 0.4 * w[1] * w[2])(rng)
    return drawn._replace(options={"weights": rng.lognormal(0, 0.7, 2000)})


def wild(n, p, value):
    def world(rng):
        w = rng.standard_normal((n, p))
        drawn = confounded(rng, w, 0.7 * w[:, :3].sum(axis=1))
        w[5, 1] = value
        return drawn

    return world


def levels(n, p, count, spread):
    def world(rng):
        codes = rng.integers(count, size=n)
        frame = pd.DataFrame(rng.standard_normal((n, p))).add_prefix("x")
        frame["kind"] = pd.Categorical(codes)
        return confounded(rng, frame, spread * rng.standard_normal(count)[codes])

    return world


def rare(treated, rate, effect=0.0, amounts=False):
    def world(rng):
        w, d = rng.standard_normal((1500, 4)), 1.0 * (rng.permutation(1500) < treated)
        y = (rng.random(1500) < rate + effect * d) * (rng.lognormal(size=1500) if amounts else 1.0)
        return Drawn(y, d, w, w[:, 0], truth=effect)

    return world


def uneven(source, n, count):
    def world(rng):
        if source == "normal":
            w = rng.standard_normal((n, 20))
        else:
            w = rng.permutation(covariates(source).to_numpy())[:n]
        level, risk = rough_surfaces(rng, w, count, [1, 0.7])
        d = risk + rng.standard_normal(n)
        return Drawn(d + level + rng.standard_t(10, n), d, w, np.c_[level, risk])

    return world


def total(w, k):
    return w[:k].sum(axis=0) / k**0.5


CURVED = {
    "linear 800x15": plain(800, 15, lambda w: total(w, 4)),
    "linear 150x6": plain(150, 6, lambda w: total(w, 3)),
    "skewed noise": skewed_noise,
    "square": plain(1500, 8, lambda w: 0.25 * w[0] ** 2 + 0.3 * w[1]),
    "product": plain(1500, 12, lambda w: 0.35 * w[1] * w[2]),
    "triple": plain(3000, 8, lambda w: 0.4 * w[0] * w[1] * w[2] + 0.3 * w[0] + 0.3 * w[1]),
    "triple alone": plain(1000, 20, lambda w: 0.3 * w[0] * w[1] * w[2]),
    "parity of three": plain(1000, 15, lambda w: 0.8 * (w[:3].sum(0) % 2), "binary"),
    "triple with a cubic": plain(1000, 20, lambda w: 0.16 * (w[0] ** 3 - 2 * w[0]) * w[1] * w[2]),
    "sine": plain(2000, 6, lambda w: np.sin(2.5 * w[0]) + 0.5 * w[1]),
    "steps": plain(3000, 10, lambda w: 1.5 * (w[0] > 0.3) + (w[1] > -0.5) * (w[2] < 0.8)),
    "log and root": plain(1500, 8, lambda w: 0.8 * np.log(w[0]) + np.sqrt(w[1]), "lognormal"),
    "heavy tails": plain(1000, 10, lambda w: 0.6 * abs(w[0]) + np.tanh(w[1]), "t"),
    "exclusive or": plain(1000, 20, lambda w: (w[0] != w[1]) + w[2] * w[3], "binary"),
    "faint squares": plain(1200, 15, lambda w: 0.5 * w[0] + 0.05 * (w[:8] ** 2).sum(0)),
    "faint pairs": plain(1500, 10, lambda w: 0.025 * (w[:7].sum(0) ** 2 - (w[:7] ** 2).sum(0))),
    "index": plain(1500, 15, lambda w: 2 * np.tanh(total(w, 8)) + 0.3 * total(w, 8) ** 2),
    "radial": plain(2000, 8, lambda w: 2 * np.exp(-(w[:3] ** 2).sum(0) / 2)),
    "maximum of four": plain(1000, 10, lambda w: w[:4].max(0)),
    "few rows": plain(180, 6, lambda w: 0.6 * w[0].clip(0) + 0.3 * w[1] * w[2] + 0.2 * w[3] ** 2),
    "0/1 treatment": plain(
        1200, 10, lambda w: np.sin(2 * w[0]) + 0.6 * w[1] * w[2], "uniform", binary=True, scale=3
    ),
    "distorted": distorted,
    "wide": plain(250, 500, lambda w: 0.8 * (w[0] + w[1]) + 0.35 * w[1] ** 2 + 0.4 * w[0] * w[2]),
    "wide, pure product": plain(400, 800, lambda w: w[0] + 0.6 * w[3] * w[4] + (w[1] > 0)),
    "clusters": clustered([15] * 60, 10, lambda w: 0.4 * w[0] ** 2 + 0.4 * w[1] ** 2),
    "treated clusters": clustered([10] * 80, 8, lambda w: 0.6 * w[0] ** 2, whole=True),
    "absorbed": clustered([4] * 400, 10, lambda w: 0.4 * w[1] ** 2 + w[0] * w[3] / 2, absorb=True),
    "weighted": weighted,
}
ROUGH = {
    f"{count} terms, {n:,} rows, {source}": uneven(source, n, count)
    for source, n, count in [
        ("savings", 500, 8),
        ("savings", 3000, 20),
        ("births", 300, 8),
        ("births", 1000, 8),
        ("births", 1000, 26),
        ("normal", 400, 10),
        ("normal", 2000, 20),
    ]
}
DENSE = {
    f"{n}x{p}, variance {variance}": plain(n, p, lambda w, v=variance: v**0.5 * total(w, len(w)))
    for n, p, variance in [
        *((180, 90, variance) for variance in (0.05, 0.2, 1)),
        *((180, 150, variance) for variance in (0.05, 0.2, 1)),
        (200, 280, 0.7),
        (200, 480, 0.6),
        (200, 480, 0.2),
        (200, 1500, 0.9),
    ]
} | {"250x400, with 3 strong": plain(250, 400, lambda w: 0.8 * total(w, 400) + w[:3].sum(0))}
AWKWARD = {
    "cell of -500": wild(250, 400, -500),
    "cell of 10": wild(250, 400, 10),
    "cell of 10,000, tall": wild(1000, 10, 1e4),
    "50 levels, 400 others": levels(300, 400, 50, 0.4),
    "12 treated, 4% outcome": rare(12, 0.04),
    "20 treated, 5% to 17%": rare(20, 0.05, 0.12),
    "10 treated, mostly zero": rare(10, 0.1, amounts=True),
    "14 clusters, 380 controls": clustered(
        [6, 12, 24, 50] * 3 + [9, 30], 380, lambda w: total(w, 4)
    ),
}


def table(worlds, reps):
    row("World", "Default", "Length", "Oracle")
    for name, world in worlds.items():
        rows = []
        for rep in range(reps):
            y, d, controls, confounding, options, truth = world(np.random.default_rng([3, rep]))
            ours = rootn.effect(y, d, controls, **options).ci
            best = rootn.effect(y, d, confounding, method="ols", errors="classic", **options).ci
            covered = [low <= truth <= high for low, high in (ours, best)]
            rows.append((*covered, np.ptp(ours) / np.ptp(best)))
        ours, best, lengths = np.transpose(rows)
        row(name, ours.mean(), f"{np.median(lengths):.2f}", best.mean())


def curved(reps):
    table(CURVED, reps)


def rough(reps):
    table(ROUGH, reps)


def dense(reps):
    table(DENSE, reps)


def awkward(reps):
    table(AWKWARD, reps)


if __name__ == "__main__":
    main(curved, rough, dense, awkward, reps=400)
