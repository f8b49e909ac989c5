"""Coverage of `rootn.average_effect`, with simulated treatments and outcomes on real covariates.

    python benchmarks/average_coverage.py [real_covariates] [rough] [methods] [--reps 300]

A table of real covariates is the population, so every estimand is known exactly. Each replicate
draws its rows, and also which columns act and through which curves. The default's constants were
chosen on these worlds with another seed.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from harness import SHARED_DATA, main, row
from rough import rough_surfaces, standard
from scipy.optimize import brentq
from scipy.special import expit

import rootn
from rootn.data.labels import Labels
from rootn.inference.dependence import Dependence
from rootn.kernels.grouped.groups import Groups
from rootn.linear.design import Design
from rootn.problems.average_effect.data import AverageData
from rootn.problems.average_effect.methods.auto import Balancing
from rootn.problems.method import Request

SEED = 2027
SHAPES = [
    lambda a, b: a,
    lambda a, b: a,
    lambda a, b: np.minimum(a**2, 9),
    lambda a, b: np.tanh(2 * a),
    lambda a, b: a > np.median(a),
    lambda a, b: np.log(a - a.min() + 0.3),
    lambda a, b: np.tanh(a) * b,
]


@cache
def covariates(name):
    if name == "savings":
        columns = ["age", "inc", "educ", "fsize", "marr", "twoearn", "db", "pira", "hown"]
        return pd.read_csv(SHARED_DATA / "pension.csv.gz")[columns].astype(float)
    births = pd.get_dummies(pd.read_csv(SHARED_DATA / "acic2016_controls.csv.gz"), dtype=float)
    if name == "births":
        return births
    varied = births.loc[:, births.nunique() > 10]
    products = {f"{a}:{b}": varied[a] * varied[b] for a in varied for b in varied if a < b}
    return pd.concat([births, pd.DataFrame(products)], axis=1)


def with_mean(index, mean):
    return expit(index + brentq(lambda shift: expit(index + shift).mean() - mean, -30, 30))


@dataclass(frozen=True)
class World:
    table: str
    n: int
    treated: float = 0.4
    outcome: str = "normal"
    selection: float = 1.0
    clusters: int = 0
    whole: bool = False  # clusters are treated as a whole

    def truths(self, rng):
        """Each row's propensity, and its mean outcome without and with the treatment."""
        table = covariates(self.table)
        common = table.loc[:, abs(standard(table)).max() < 12].to_numpy()
        x = np.clip(standard(common[:, rng.choice(common.shape[1], 6, replace=False)]), -4, 4).T
        terms = [SHAPES[rng.integers(len(SHAPES))](x[j], x[j - 1]) for j in range(6)]
        terms = standard(np.array(terms, float).T)
        slopes = rng.normal(1, 0.5, (3, 6)) * (rng.random((3, 6)) < [[0.7], [0.9], [0.5]])
        slopes[:2, 0] = 1
        risk, level, gain = standard(terms @ slopes.T).T
        chance = with_mean(self.selection * np.clip(risk, -3, 3), self.treated)
        if self.whole:
            chance = np.full(len(chance), self.treated)
        if self.outcome == "normal":
            return chance, np.array([2 * level, 2 * level + 1 + gain / 2])
        index = np.clip([0.7 * level, 0.7 * level + 0.4 + gain / 5], -3, 3)
        if self.outcome in ("skewed", "count"):
            return chance, np.exp(index)
        return chance, with_mean(index, 0.03 if self.outcome == "rare" else 0.35)

    def __call__(self, rng):
        chance, means = self.truths(rng)
        rows, cluster = rng.integers(len(chance), size=self.n), None
        uniform, noise = rng.random(self.n), rng.standard_normal(self.n)
        if self.clusters:
            sizes = rng.lognormal(0, 0.6, self.clusters)
            cluster = rng.choice(self.clusters, self.n, p=sizes / sizes.sum())
            shared = self.whole | (rng.random(self.n) < 0.5)
            uniform = np.where(shared, rng.random(self.clusters)[cluster], uniform)
            noise = 0.8 * noise + 0.6 * rng.standard_normal(self.clusters)[cluster]
        d = (uniform < chance[rows]).astype(int)
        mean = means[d, rows]
        if self.outcome == "normal":
            y = mean + noise
        elif self.outcome == "skewed":
            y = mean * np.exp(noise - 0.5)
        else:
            y = rng.poisson(mean) if self.outcome == "count" else rng.random(self.n) < mean
        controls = covariates(self.table).to_numpy()[rows]
        return (1.0 * y, d, controls), cluster, (chance, means, rows, d)


def truth(chance, means, rows, d, estimand, scope, scale):
    if scope == "sample":
        chance, means = chance[rows], means[:, rows]
    treated = d if scope == "sample" else chance
    tilt = {"ate": 1 + 0 * chance, "att": treated, "atc": 1 - treated, "ato": chance * (1 - chance)}
    both = np.average(means, axis=1, weights=tilt[estimand])
    both = both / (1 - both) if scale == "odds-ratio" else both
    return both[1] - both[0] if scale == "difference" else both[1] / both[0]


WORLDS = {
    "200 rows": World("savings", 200),
    "200 rows, 82 controls": World("births", 200),
    "300 rows, more controls than rows": World("products", 300),
    "2,000 rows": World("births", 2000),
    "2,000 rows, poor overlap": World("savings", 2000, selection=3),
    "3,000 rows, almost no overlap": World("births", 3000, selection=6),
    "2,000 rows, 3% treated": World("savings", 2000, treated=0.03),
    "500 rows, skewed": World("savings", 500, outcome="skewed"),
    "5,000 rows, skewed, 10% treated": World("savings", 5000, 0.1, "skewed"),
    "1,000 rows, counts": World("savings", 1000, outcome="count"),
    "500 rows, 0/1": World("savings", 500, outcome="binary"),
    "3,000 rows, 3% events": World("births", 3000, outcome="rare"),
    "3,000 rows, 3% events, 10% treated": World("savings", 3000, 0.1, "rare"),
    "1,500 rows, 30 clusters": World("savings", 1500, clusters=30),
    "1,500 rows, 30 clusters treated whole": World("savings", 1500, clusters=30, whole=True),
    "50,000 rows, 5% treated": World("savings", 50_000, 0.05),
}
ESTIMANDS = "ate", "att", "atc", "ato"
SCALES = {"normal": [], "skewed": ["ratio"], "count": ["ratio"]}


def coverage(name, reps, seed=SEED):
    """One model serves every estimand, scope and scale, as it would in separate calls."""
    world, found = WORLDS[name], {}
    scales = ["difference", *SCALES.get(world.outcome, ["ratio", "odds-ratio"])]
    for rep in range(reps):
        rng = np.random.default_rng([seed, rep, world.n])
        (y, d, controls), cluster, known = world(rng)
        groups = () if cluster is None else (Groups.of(cluster),)
        design = replace(Design.of(controls), dependence=Dependence(groups))
        data = AverageData(target="d", y=y, arms=Labels(d, 2, "d", [0, 1]), design=design)
        method, request = Balancing(), Request(0.95, "robust", rng)
        model = method.model(data, request)
        for scale, scope, estimand in product(scales, ("population", "sample"), ESTIMANDS):
            asked = {"estimand": estimand, "scope": scope, "scale": scale}
            try:
                fit, _ = method.read(model, replace(data, **asked), request)
            except rootn.InputError:
                continue
            value = truth(*known, **asked)
            record = fit.ci[0] <= value <= fit.ci[1], fit.ci[1] - fit.ci[0], fit.estimate - value
            found.setdefault((scale, scope), {}).setdefault(estimand, []).append(record)
    return found


def real_covariates(reps):
    row("World", "Scale", "Scope", *ESTIMANDS, "Refused")
    for name in WORLDS:
        for asked, found in coverage(name, reps).items():
            covered = [np.mean([record[0] for record in found[one]]) for one in ESTIMANDS]
            row(name, *asked, *covered, 1 - min(map(len, found.values())) / reps)


def rough_world(rng):
    """26 terms, and very little noise."""
    table = covariates("births")
    level, risk, gain = rough_surfaces(rng, table.to_numpy(), 26, [1, 0.5, 0.2])
    d = rng.random(len(risk)) < expit(rng.uniform(0.7, 2) * np.clip(risk, -2.5, 2.5) - 0.7)
    effects = 0.7 + 0.4 * gain
    return (level + d * effects + 0.2 * rng.standard_t(10, len(d)), d, table), effects[d].mean()


def rough(reps):
    found = []
    for rep in range(reps):
        arrays, value = rough_world(np.random.default_rng([SEED, rep]))
        fit = rootn.average_effect(*arrays, estimand="att", scope="sample")
        found.append((fit.ci[0] <= value <= fit.ci[1], (fit.estimate - value) / fit.stderr))
    row("Rough surface: coverage, and bias in standard errors", *np.mean(found, axis=0))


def methods(reps):
    names = ["auto", "regression", "ipw", "aipw", "bayes", "bayes-adjusted"]
    row("World", *names)
    worlds = [rootn.worlds.VaryingEffects(), rootn.worlds.VaryingEffects(selection=3)]
    for world in [*worlds, rootn.worlds.FaintOutcomes(1000), rootn.worlds.FaintOutcomes(4000)]:
        covered = {name: [] for name in names}
        for rep in range(reps):
            sample = world(np.random.default_rng([SEED, rep]))
            for name in names:
                low, high = rootn.average_effect(*sample.arrays, method=name).ci
                covered[name].append((low <= sample.truth <= high, high - low))
        row(world, *("{:.3f} ({:.2f})".format(*np.mean(one, axis=0)) for one in covered.values()))


if __name__ == "__main__":
    main(real_covariates, rough, methods, reps=300)
