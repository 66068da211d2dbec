"""The order of the aspects in a report, and the ties in it."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from replicate.evaluate.bootstrap import INTERVAL_QUANTILES
from replicate.models.aspects.effects import POLARITY_THRESHOLD

#: The largest numbers of aspects that are listed as problems and as strengths.
MAX_PROBLEMS = 8
MAX_STRENGTHS = 4
CRITICAL_Z = ndtri(INTERVAL_QUANTILES[1])


def has_effects(aspects: pd.DataFrame) -> bool:
    """Return whether the table of aspects has any effect on the rating."""
    return bool(aspects.filter(["complaint_effect", "praise_effect"]).notna().any(axis=None))


def count_aspects(aspects: pd.DataFrame, sentiments: pd.DataFrame) -> pd.DataFrame:
    """Return the table of `Aspects.aspects` with the counts, shares and totals of `sentiments`."""
    table = aspects.copy()
    table["complaining"] = (sentiments < -POLARITY_THRESHOLD).sum()
    table["praising"] = (sentiments > POLARITY_THRESHOLD).sum()
    table["complaints"] = table["complaining"] / len(sentiments)
    table["praise"] = table["praising"] / len(sentiments)
    table["stars_lost"] = -table["complaints"] * table["complaint_effect"]
    table["stars_earned"] = table["praise"] * table["praise_effect"]
    return table.sort_values(["stars_lost", "complaints"], ascending=False, kind="stable")


def select_problems(aspects: pd.DataFrame) -> list[str]:
    """Return the costliest complaints whose interval excludes zero or, without effects, the most frequent."""
    is_problem = aspects["complaining"] > 0
    if has_effects(aspects):
        is_problem &= aspects["complaint_high"] < 0
    return list(aspects.index[is_problem][:MAX_PROBLEMS])


def select_strengths(aspects: pd.DataFrame) -> list[str]:
    """Return the most valuable praise whose interval excludes zero or, without effects, the most frequent."""
    praised = aspects[aspects["praising"] > 0]
    if has_effects(aspects):
        return list(praised[praised["praise_low"] > 0].nlargest(MAX_STRENGTHS, "stars_earned").index)
    return list(praised.nlargest(MAX_STRENGTHS, "praise").index)


def rank_aspects(aspects: pd.DataFrame, kind: str, review_count: int) -> pd.DataFrame:
    """Return the `total` that `aspects` are sorted by, its 95% interval from `low` to `high`, and its ties.

    `kind` is "complaint" or "praise". The total is the change in the mean rating, with a variance by the
    delta method, or without effects the share of reviews.
    """
    shares = aspects["complaints" if kind == "complaint" else "praise"]
    totals = shares
    variances = shares * (1 - shares) / review_count
    if has_effects(aspects):
        effects = aspects[f"{kind}_effect"].abs()
        effect_errors = (aspects[f"{kind}_high"] - aspects[f"{kind}_low"]) / (2 * CRITICAL_Z)
        totals = shares * effects
        variances = effects**2 * variances + (shares * effect_errors) ** 2
    margins = CRITICAL_Z * np.sqrt(variances)
    first_margins = CRITICAL_Z * np.sqrt(variances + variances.head(1).sum())
    previous_margins = CRITICAL_Z * np.sqrt(variances + variances.shift())
    return pd.DataFrame(
        {
            "total": totals,
            "low": (totals - margins).clip(lower=0),
            "high": totals + margins,
            "ties_first": totals.max() - totals <= first_margins,
            "ties_previous": totals.shift() - totals <= previous_margins,
        }
    )
