"""Where a small number counts as zero."""

# The relative error of a stored number: a column that varies by no more than this is constant.
ROUNDING = 1e-15

# The rest are shares of a sum of squares.
# What a regressor may keep after projection on others, and still be a combination of them.
DEPENDENT = 1e-12
# The same for searches that update one factorisation many times, and so lose more digits.
NEARLY_DEPENDENT = 1e-7
# What an outcome may keep and still have no noise. It is smaller, since little noise is no fault.
EXACT_FIT = 1e-18
# What the rounding of terms that cancel, such as scores far from zero, can leave of their squares.
CANCELLED = 1e-24
# Single-precision scores that differ by less than this share are tied, and the first one wins. The
# order of the rows and the processor, which change their rounding, would otherwise choose.
TIED = 2e-3
