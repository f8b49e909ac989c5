"""The number of successes among independent trials, in logarithms that never underflow."""

import math

from rootn.arrays import Floats
from rootn.kernels.jit import strict_kernel

NEGLIGIBLE = 42.0  # terms this far below the largest, in logarithms, are lost in rounding


@strict_kernel
def _likeliest_split(left: Floats, right: Floats, total: int, start: int) -> tuple[int, int, int]:
    """Over the ways to split `total`: the likeliest count on the left, found from `start`
    upward, and the range of counts that matter. Both sequences are concave."""
    least, most = max(0, total - len(right) + 1), min(total, len(left) - 1)
    best = max(start, least)
    while best < most and (
        left[best + 1] + right[total - best - 1] >= left[best] + right[total - best]
    ):
        best += 1
    floor = left[best] + right[total - best] - NEGLIGIBLE
    first = last = best
    while first > least and left[first - 1] + right[total - first + 1] > floor:
        first -= 1
    while last < most and left[last + 1] + right[total - last - 1] > floor:
        last += 1
    return best, first, last + 1


@strict_kernel
def join(left: Floats, right: Floats, both: Floats) -> None:
    """Fill `both` with the log weight of each total, given those of two parts' counts."""
    best = 0
    for total in range(len(both)):
        best, first, stop = _likeliest_split(left, right, total, best)
        top, mass = left[best] + right[total - best], 0.0
        for count in range(first, stop):
            mass += math.exp(left[count] + right[total - count] - top)
        both[total] = top + math.log(mass)


@strict_kernel
def share_out(
    left: Floats, right: Floats, both: Floats, chances: Floats, to_left: Floats, to_right: Floats
) -> None:
    """From the `chances` of each total, add the chances of each part's count."""
    best = 0
    for total in range(len(both)):
        if chances[total] < 1e-20:
            continue
        best, first, stop = _likeliest_split(left, right, total, best)
        for count in range(first, stop):
            chance = chances[total] * math.exp(left[count] + right[total - count] - both[total])
            to_left[count] += chance
            to_right[total - count] += chance
