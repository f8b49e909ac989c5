"""The constants that shape the default for an effect, each with its reason.

Those marked "simulated" were chosen by simulation; see docs/measured/effect.md.
"""

# Least squares on all the controls runs up to this many a row, where it is 2.6 times as long as an
# oracle's interval. Faint dense confounding cannot be detected, so until then it is paid for.
BEARABLE = 0.85
# Beyond, `dense` takes over from this score for a dense part. About 1 in 20 sparse data sets pass
# it, and 9 in 10 with 200 rows, 500 controls and a third of the treatment from them (simulated).
DENSE_Z = 1.95
# Where even noiseless data could hardly reach that score, an alarm is chance and `dense` is very
# long. So the score must also pass this, less half of what noiseless data would give.
DENSE_Z_WITHOUT_POWER = 4.5
# Until the score passes its mark by this much, the interval also holds the sparse answer. As
# the dense part is then in doubt, its own level is raised to this power: 95% to 88% (simulated).
SURELY_DENSE, DOUBTFUL_DENSE_POWER = 1.0, 2.5
# `dense` partials out the members whose log odds of staying exceed this. Less takes away the
# evidence for a dense part, and more leaves weak confounders to pass for one (simulated).
PLAIN_LOG_ODDS = 4.0
# The largest bias that `dense` allows for, in the outcome's residual sd over the treatment's. It
# leaves the treatment a tenth of its variance as its own, and keeps the interval bounded.
MOST_DENSE_BIAS = 3.0

# Categoricals are always kept while their levels take no more than this share of the rows.
LEVELS_SHARE_OF_ROWS = 0.5
# Clusters that the controls span are absorbed, unless more of the treatment is theirs than this.
MOST_SHARED_IF_ABSORBED = 0.85

# Below 1, so that the set that best fits the noise does not rule the average (simulated).
LIKELIHOOD_POWER = 0.88
# The prior lets in about this many null controls a row, or for each root of a row if that is
# fewer. Weak confounders come in with them, at a cost in length (simulated).
NULL_CONTROLS_A_ROW, NULL_CONTROLS_A_ROOT = 1 / 9, 2.0
# Past that size, each further null control multiplies the total weight by this (simulated).
TAIL_RATIO = 0.6
# Once naming a set takes this many nats a row, chance fits become too deep for a chain to leave,
# so each further nat a row costs this much.
BEARABLE_LOAD, OVERLOAD_COST = 0.8, 20.0
# A weak confounder is in only some sets, and several such push the same way. Their biases add up
# faster than their variances do, so the variance between sets counts for more than itself
# (simulated).
BETWEEN_SETS = 1.55
# A confounder too faint to stand out among p controls leaves a bias of log p / √n standard errors.
# The variance between sets covers this much, and the default adds the rest (simulated).
COVERED_BIAS = 0.6
# Two controls that correlate beyond this offer their difference as one candidate.
CLOSE_PAIR = 0.7

# Instruments beyond this share of the rows that the controls leave are shrunk, to fit only so many.
INSTRUMENTS_SHARE_OF_ROWS = 0.5
# Below this first-stage F, methods that need strong instruments warn (Staiger and Stock's rule).
WEAK_F = 10.0

# Past this correlation within clusters, a variable is a property of the cluster.
CLUSTER_LEVEL = 0.97
# The Monte Carlo error at which sampling stops, in standard errors: too little to move a verdict.
MONTE_CARLO_SHARE = 0.05

# A term must repay its price, in twice the log likelihood. Naming one of q variables costs log q a
# factor and log q more; anything but a straight line costs a further share of log q, since it is
# one of many more. Under linear confounding about one term then gets in by chance (simulated).
TERM_PRICE, LINE_PRICE, CURVE_NAMING = 0.0, 2.0, 0.9
# By shape: line, square, logarithm, sign, two hinges, two steps. A free knot is more to choose.
SHAPE_PRICES = (0.0, 1.5, 1.5, 1.5, 3.0, 3.0, 4.0, 4.0)
# A term pays this for each response that it serves, as in Akaike's rule.
RESPONSE_PRICE = 2.0
# Over the spare rows: with few of them, a term that fits only noise does more harm (simulated).
SCARCE_ROWS_PRICE = 200.0
# Where many curves were found others were missed, so this many near misses enter for each. Noise
# chose most of them, but that does not bias an effect (simulated).
MISSES_A_CURVE = 3
# A member's shift of the estimate counts as doubt: in full at its price, and half at this margin.
DOUBTFUL_MARGIN = 4.0
# A family enters at this z, without and with all the controls, plus so much times the share of the
# rows that it takes. A false alarm costs only those rows, of which families get at most a quarter.
FAMILY_Z, FAMILY_COST, FAMILY_SHARE_OF_ROWS = (2.0, 1.0), 4.0, 0.25
# Terms that move the estimate by less than this many standard errors, and the standard error by
# less than a tenth of that share, are left out again: the user's own specification will do.
IMMATERIAL = 0.15
# A cell is wild beyond a gap of this many ranges of the others: at 9 sd, among 200 normal values.
WILD_RANGES = 1.2
# Every wild cell is set apart while their controls number this share of the rows; else those used.
WILD_SHARE_OF_ROWS = 0.02
# A larger table is searched on a sample, of this many rows or so many for each root of a row. A
# term that is too faint for the sample then biases the whole by under a fifth of a standard error.
ROWS_SEARCHED, ROWS_A_ROOT = 20_000, 60.0

# For an average effect. An outcome's term that is missed is a bias, and one too many costs a row,
# so its price falls by up to this much: by half of it at so many rows.
OUTCOME_DISCOUNT, DISCOUNT_ROWS = 5.0, 1000
# A term that was searched for among q variables fits this many rows' worth of noise, times log q.
ROWS_A_TERM_FOUND = 2.5
# The least prior spread, in residual sds, of all the terms of one kind together that the outcome
# does not visibly follow. It is shared as if among at least so many.
FAINT_SPREAD, FEWEST_FAINT = 0.5, 25
# The prior sd of a term that the effect was seen to vary with, in sds of the outcome.
VARYING_SPREAD = 0.3
# That of each piece of a curve in the propensity, in residual sds: in the outcome, and the effect.
PROPENSITY_SPREAD = 1.0, 0.2
# That of a term's part in the effect, over its slope in the outcome.
EFFECT_OVER_SLOPE = 0.7
# The sd of the bias in a row that has no like in an arm, in residual sds.
BIAS_BEYOND_OVERLAP = 0.3


def rows_searched(n: int, width: int) -> float:
    """Enough rows that a term too faint to see in them is too faint to bias the whole table."""
    return max(ROWS_SEARCHED, ROWS_A_ROOT * n**0.5, 10 * width)


def null_controls(df: int) -> float:
    """About how many controls with no effect the prior lets in."""
    return min(NULL_CONTROLS_A_ROW * df, NULL_CONTROLS_A_ROOT * df**0.5)
