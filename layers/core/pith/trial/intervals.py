"""The intervals of a trial. A pair is two runs of the same task in the same round, under different arms."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, pvariance, stdev

from pith.base.model import Record

_ALPHA = 0.05
_POWER = 0.8
# Where less than this was seen, the number of runs is worked out for this difference in the pass rate.
_SMALLEST_OF_INTEREST = 0.1
_FEWEST_PAIRS = 3
_normal_quantile = NormalDist().inv_cdf


class Estimate(Record):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


class PassDifference(Estimate):
    """An arm's pass rate less the baseline's. Unless it is `shown`, `runsNeeded` an arm would show `neededFor`."""

    pairs: int
    shown: bool
    runs_needed: int | None = None
    needed_for: float | None = None


def pass_rate(passed: int, runs: int) -> Estimate:
    """Give a pass rate with Wilson's interval."""
    square = _normal_quantile(1 - _ALPHA / 2) ** 2
    centre, margin = passed + square / 2, math.sqrt(square * (passed * (runs - passed) / runs + square / 4))
    low, high = ((centre + side * margin) / (runs + square) for side in (-1, 1))
    return Estimate(value=passed / runs, low=low if passed else 0, high=high if passed < runs else 1)


def pass_difference(differences: Sequence[int], comparisons: int) -> PassDifference:
    """Judge pairs that are each 1, 0 or -1, by Bonett and Price's interval for paired proportions.

    That interval adds one pair won by each side, so a few pairs that all agree do not pass for certainty. The 5% is
    shared among the trial's comparisons (Bonferroni), so that more arms do not bring more false alarms.
    """
    pairs, padded = len(differences), [*differences, 1, -1]
    alpha, centre, variance = _ALPHA / comparisons, fmean(padded), pvariance(padded)
    margin = _normal_quantile(1 - alpha / 2) * math.sqrt(variance / len(padded))
    low, high = centre - margin, centre + margin
    value, shown = sum(differences) / pairs, low > 0 or high < 0
    found = PassDifference(value=value, low=max(low, -1), high=min(high, 1), pairs=pairs, shown=shown)
    if shown:
        return found
    size = max(abs(value), _SMALLEST_OF_INTEREST)
    reach = _normal_quantile(1 - alpha / 2) + _normal_quantile(_POWER)
    needed = math.ceil(reach**2 * max(variance, size - size**2) / size**2)
    return found.model_copy(update={"runs_needed": max(needed, pairs + 1), "needed_for": size})


def mean_difference(differences: Sequence[float]) -> Estimate | None:
    """Give the mean of paired differences with Student's interval, or None for too few pairs."""
    if len(differences) < _FEWEST_PAIRS:
        return None
    mean = fmean(differences)
    margin = _student_quantile(len(differences) - 1) * stdev(differences) / math.sqrt(len(differences))
    return Estimate(value=mean, low=mean - margin, high=mean + margin)


def _student_quantile(freedom: int) -> float:
    """Find the t whose interval holds 95%, by Newton's method, which climbs to it from the normal quantile."""
    height = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(freedom * math.pi)
    t, is_odd = _normal_quantile(1 - _ALPHA / 2), freedom % 2
    for _ in range(12):
        # For whole degrees of freedom, the share between -t and t is a finite series in this angle.
        angle = math.atan(t / math.sqrt(freedom))
        series, term = 0.0, math.sin(angle) * math.cos(angle) ** is_odd
        for power in range(is_odd, freedom - 1, 2):
            series, term = series + term, term * math.cos(angle) ** 2 * (power + 1) / (power + 2)
        share = (angle + series) * 2 / math.pi if is_odd else series
        t += (1 - _ALPHA - share) / (2 * height * math.cos(angle) ** (freedom + 1))
    return t
