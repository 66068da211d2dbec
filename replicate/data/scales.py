"""The bounds of a rating scale: stated by the user, or the lowest and highest observed rating."""

from typing import Any, Self

import numpy as np
import pandas as pd

from replicate.utils.errors import Option, OptionError

Scale = tuple[float, float]

#: The scale that is assumed when there is no rating.
_DEFAULT_SCALE = (1.0, 5.0)
#: The maximum of each scale wider than five stars, with that of the next narrower scale. Widest first.
_WIDE_SCALE_MAXIMA = [(100.0, 10.0), (10.0, 5.0)]
#: The fraction of ratings above the narrower scale that implies the wider one, whatever their values.
_MIN_WIDE_FRACTION = 0.25
#: The smaller fraction that suffices if those ratings take `_MIN_DISTINCT_WIDE_RATINGS` distinct values.
_MIN_VARIED_WIDE_FRACTION = 0.05
_MIN_DISTINCT_WIDE_RATINGS = 3
#: The highest rating of a five-point scale that starts at 0.
_MAX_ZERO_BASED_RATING = 4


class ScaledTable(pd.DataFrame):
    """A table whose stated scale survives `merge` and `concat`, where pandas drops `attrs` that differ."""

    @property
    def _constructor(self) -> type[Self]:
        return type(self)

    def __finalize__(self, other: Any, method: str | None = None, **options: object) -> Self:
        super().__finalize__(other, method, **options)
        if method in ("merge", "concat"):
            scales = [
                table.attrs.get("scale") for table in other.input_objs if isinstance(table, ScaledTable)
            ]
            if len(set(scales)) == 1 and scales[0]:
                self.attrs["scale"] = scales[0]
        return self


def _implies_wide_scale(ratings: np.ndarray, maximum: float, narrower_maximum: float) -> bool:
    """Return whether too many ratings lie in (`narrower_maximum`, `maximum`] to be outliers."""
    is_above = (ratings > narrower_maximum) & (ratings <= maximum)
    fraction = is_above.mean()
    if fraction >= _MIN_WIDE_FRACTION and is_above.sum() > 1:
        return True
    if fraction < _MIN_VARIED_WIDE_FRACTION:
        return False
    return len(np.unique(ratings[is_above])) >= _MIN_DISTINCT_WIDE_RATINGS


def _infer_conventional_scale(ratings: np.ndarray) -> Scale:
    """Return the conventional scale that contains most ratings. Any others are typos or missing values."""
    if not len(ratings):
        return _DEFAULT_SCALE
    lowest = ratings.min()
    highest = ratings.max()
    if lowest == -highest:
        return lowest, max(highest, 1.0)
    if -1 <= lowest < 1 and highest <= 1:
        return (0.0, 1.0) if lowest >= 0 else (-1.0, 1.0)
    for maximum, narrower_maximum in _WIDE_SCALE_MAXIMA:
        if _implies_wide_scale(ratings, maximum, narrower_maximum):
            return 0.0, maximum
    if lowest == 0 and highest <= _MAX_ZERO_BASED_RATING:
        return 0.0, 5.0
    return (0.5, 5.0) if lowest < 1 else _DEFAULT_SCALE


def infer_scale_from_denominators(denominators: set[int], ratings: pd.Series) -> Scale | None:
    """Return the scale of ratings that were written like "4/10", or None if there is no denominator."""
    if not denominators:
        return None
    if len(denominators) > 1:
        raise ValueError(
            f"the ratings have different denominators, {sorted(denominators)}. Convert them to one scale."
        )
    return min(1.0, ratings.min()), float(max(denominators))


def _check_ratings_in_scale(ratings: pd.Series, low: float, high: float) -> None:
    is_outside = (ratings < low) | (ratings > high) | np.isinf(ratings)
    if is_outside.any():
        outlier = ratings[is_outside].iloc[0]
        raise OptionError(
            f"row {is_outside.idxmax()} has the rating {outlier:g}, outside the scale {low:g} to {high:g}. "
            "State the bounds with the ",
            Option("scale"),
            " option or, if it means no rating, set the ",
            Option("rating_map"),
            f' option to "{outlier:g}=".',
        )


def reverse_ratings(ratings: pd.Series, scale: Scale) -> tuple[pd.Series, Scale]:
    """Return the ratings and their scale, both mirrored if `scale`, from worst to best, descends."""
    worst, best = scale
    if worst <= best or np.isinf(scale).any():
        return ratings, scale
    _check_ratings_in_scale(ratings, best, worst)
    return worst + best - ratings, (best, worst)


def find_scale(ratings: pd.Series, stated: Scale | None = None) -> Scale:
    """Return (lowest, highest), or raise an error that names the first row outside that range.

    A bound that is not stated, or is stated as infinite, is the most extreme observed rating.
    """
    ratings = ratings.dropna()
    if stated is None:
        low, high = _infer_conventional_scale(ratings.to_numpy())
    else:
        low, high = map(float, stated)
        if not low < high:
            raise OptionError(
                Option("scale"), f" must be the lowest rating and then the highest, not {stated}."
            )
    _check_ratings_in_scale(ratings, low, high)

    observed_low = ratings.min() if len(ratings) else 0.0
    observed_high = ratings.max() if len(ratings) else 1.0
    if stated is None and len(ratings) and observed_low < observed_high:
        return float(observed_low), float(observed_high)
    if low == -np.inf:
        low = observed_low
    if high == np.inf:
        high = observed_high
    if high <= low:
        high = low + 1
    return float(low), float(high)
