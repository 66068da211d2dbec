"""The agreement of polarity with the ratings, which decides whether any effect is estimated."""

import warnings

import numpy as np

from replicate.models.aspects.sentiment import FOLD_COUNT, MIN_STD
from replicate.utils.errors import Option, OptionError

CRITICAL_Z = 2.33  # of a one-sided test at 1%
MIN_RELIABLE_TEXTS = 200  # below which a fit warns
MAX_REVERSED_AGREEMENT = -0.15  # below which a significant correlation means that the scale is reversed


def measure_agreement(review_scores: np.ndarray, ratings: np.ndarray) -> float:
    """Return the correlation of scores with ratings: NaN without ratings, and 0 for constant scores."""
    if np.isnan(ratings).any():
        return np.nan
    return float(np.corrcoef(review_scores, ratings)[0, 1]) if review_scores.std() > MIN_STD else 0.0


def is_significant(correlation: float, text_count: int) -> bool:
    """Return whether a correlation is significantly positive. Cross-fitting doubles its variance."""
    return bool(correlation * np.sqrt(text_count / FOLD_COUNT) > CRITICAL_Z)


def check_ratings(review_scores: np.ndarray, ratings: np.ndarray, has_signal: bool) -> None:
    """Raise an error if the rating scale is reversed, and warn if the fit is unreliable."""
    text_count = len(ratings)
    # Signs alone are compared, since among complaints a harsher wording may go with a higher rating.
    agreement = measure_agreement(np.sign(review_scores), ratings)
    if agreement < MAX_REVERSED_AGREEMENT and is_significant(-agreement, text_count):
        raise OptionError(
            "The rating scale seems to be reversed: the correlation of the ratings with the texts' "
            f"polarity is {agreement:.2f}. If a lower rating is better, set the ",
            Option("scale"),
            " option to the worst rating and then the best, such as 5 and 1.",
        )
    if not (np.isnan(agreement) or has_signal):
        warnings.warn(
            "The texts do not predict their ratings significantly, so no effect is given.",
            stacklevel=2,
        )
    elif text_count < MIN_RELIABLE_TEXTS:
        warnings.warn(
            f"{text_count} distinct texts are too few to trust: {MIN_RELIABLE_TEXTS} are needed.",
            stacklevel=2,
        )
