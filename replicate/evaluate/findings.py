"""The report's tables on aspects: their effects on the rating, quotes, groups and trends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from replicate.evaluate.aspect_ranking import count_aspects, rank_aspects, select_problems, select_strengths
from replicate.evaluate.focus import Group, compare_focus_groups, find_focus_groups, select_group
from replicate.evaluate.quotes import sample_quotes, select_quotes
from replicate.evaluate.report_model import ModelOutput, apply_model, compare_with_fit, fit_model
from replicate.evaluate.report_reviews import PreparedReviews, prepare_reviews
from replicate.evaluate.trends import SIGNIFICANCE_LEVEL, by_group, by_period, trends
from replicate.models.aspects.effects import POLARITY_THRESHOLD
from replicate.models.aspects.estimator import Aspects
from replicate.models.aspects.training_sample import InsufficientDataError
from replicate.utils.parallel import limit_blas_threads

#: The largest number of worst groups, and of best groups, that are listed for each problem.
MAX_EXTREME_GROUPS = 3
#: The numbers of quotes of an aspect: the most representative, the random ones, and those of a worst group.
QUOTE_COUNT = 3
SAMPLE_SIZE = 20
GROUP_QUOTE_COUNT = 2
#: The sign of each kind of sentiment.
SIGNS = {"complaint": -1, "praise": 1}
NO_SIGNAL_MESSAGE = (
    "The words in these reviews were not shown to go with their ratings. "
    'To count complaints in English text without the ratings, leave them out with --rating "".'
)
NO_WORDS_MESSAGE = "No review has any words."


@dataclass
class Findings:
    """The tables that `findings` returns. A table is empty if the reviews cannot support it.

    Parameters
    ----------
    reviews
        One row for each review, with its masked `text` and its item's display name in `item`.
    lacking
        The reason that no aspect is ranked, or "" if they are.
    model
        The fitted model.
    aspects
        The table of `Aspects.aspects`, with the numbers of `complaining` and `praising` reviews.
    problems
        The aspects whose complaints lower the mean rating most, among those whose interval excludes zero.
        Without ratings, the most frequent complaints.
    strengths
        The aspects whose praise raises the mean rating most, among those whose interval excludes zero.
        Without ratings, the most frequent praise.
    sentiments
        The polarity of each aspect (column) in each review that was counted (row).
    quotes
        The `quotes` of each problem and strength, whose `kind` is "complaint" or "praise".
    groups
        The table of `by_group` for `item` and for the `by` column, by column name.
    extremes
        The worst and best rows of those tables, by aspect, column and group.
    focus
        The table of `against_rest` for the focus, whose `name`, `column` and number of `reviews` are in
        `attrs`. With two, `rest` is the second, and `attrs` has its `other_name` and `other_reviews`.
    periods
        The table of `by_period` for the ratings and the complaints.
    trends
        The table of `trends`, by aspect, column and group. The column and group are "" for all reviews.
    rankings
        For "complaint" and "praise", the `total` that the problems or strengths are sorted by, its 95%
        interval from `low` to `high`, and whether it is within chance of the first row, `ties_first`, and of
        the row before, `ties_previous`.
    samples
        A random sample of the counted reviews of each problem and strength, with the columns of `quotes`.
    group_quotes
        The quotes of each worst group in `extremes`, with its `column` and `group`.
    changes
        With `refit=False`, each aspect's share of complaints `before`, in the model's own reviews, the
        `share` now, and a `verdict` such as "higher". `attrs` has the model's number of `reviews`.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate_hotels(1000)
    >>> result = rp.findings(reviews, rp.Aspects({"noise": ["noise", "loud"]}))
    >>> result.groups["item"].loc["noise", "verdict"].head(1)
    group
    Hotel Larch    worse
    Name: verdict, dtype: str
    """

    reviews: pd.DataFrame
    lacking: str = ""
    model: Aspects | None = None
    aspects: pd.DataFrame = field(default_factory=pd.DataFrame)
    problems: list[str] = field(default_factory=list)
    strengths: list[str] = field(default_factory=list)
    sentiments: pd.DataFrame = field(default_factory=pd.DataFrame)
    quotes: pd.DataFrame = field(default_factory=pd.DataFrame)
    groups: dict[str, pd.DataFrame] = field(default_factory=dict)
    extremes: pd.DataFrame = field(default_factory=pd.DataFrame)
    focus: pd.DataFrame = field(default_factory=pd.DataFrame)
    periods: pd.DataFrame = field(default_factory=pd.DataFrame)
    trends: pd.DataFrame = field(default_factory=pd.DataFrame)
    rankings: dict[str, pd.DataFrame] = field(default_factory=dict)
    samples: pd.DataFrame = field(default_factory=pd.DataFrame)
    group_quotes: pd.DataFrame = field(default_factory=pd.DataFrame)
    changes: pd.DataFrame = field(default_factory=pd.DataFrame)


def _concatenate_tables(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _select_counted_mentions(output: ModelOutput, aspect: str, kind: str) -> pd.DataFrame:
    """Return the mentions whose clause has the sign of `kind`, in the reviews that are counted as `kind`."""
    sign = SIGNS[kind]
    counted_ids = output.sentiments.index[sign * output.sentiments[aspect] > POLARITY_THRESHOLD]
    mentions = output.mentions[output.mentions["aspect"] == aspect]
    return mentions[mentions["review"].isin(counted_ids) & (sign * mentions["sentiment"] > 0)]


def _quote_group(
    result: Findings, mentions: pd.DataFrame, aspect: str, group: Group, count: int
) -> pd.DataFrame:
    """Select the most representative of one aspect's `mentions` in `group`."""
    is_polar = mentions["sentiment"].abs() > POLARITY_THRESHOLD
    candidates = mentions[is_polar & mentions["review"].isin(group.review_ids)]
    table = select_quotes(candidates, _get_quoted_columns(result), result.aspects.loc[aspect, "words"], count)
    return _label_quotes(table, group)


def _get_quoted_columns(result: Findings) -> pd.DataFrame:
    return result.reviews.filter(["rating", "item", "time", "text"])


def _label_quotes(table: pd.DataFrame, group: Group) -> pd.DataFrame:
    """Add the group to its quotes. It replaces the item of a review that several items list."""
    table = table.assign(column=group.column, group=group.label)
    return table.assign(item=group.label) if group.column == "item" else table


def _add_quotes(
    result: Findings, output: ModelOutput, listings: Mapping[str, pd.DataFrame], focus_groups: list[Group]
) -> None:
    """Set `quotes` and `samples`, from the focus groups if there are any, and `group_quotes`."""
    quoted_groups = focus_groups or [Group("", "", result.reviews.index)]
    worst_keys = [key for key, row in result.extremes.iterrows() if row["verdict"] == "worse"]
    quotes, samples, group_quotes = [], [], []
    for kind, aspects in (("complaint", result.problems), ("praise", result.strengths)):
        for aspect in aspects:
            mentions = _select_counted_mentions(output, aspect, kind)
            for group in quoted_groups:
                quotes.append(_quote_group(result, mentions, aspect, group, QUOTE_COUNT).assign(kind=kind))
                own_mentions = mentions[mentions["review"].isin(group.review_ids)]
                sample = sample_quotes(own_mentions, _get_quoted_columns(result), SAMPLE_SIZE)
                samples.append(_label_quotes(sample, group).assign(kind=kind))
            for worst_aspect, column, label in worst_keys:
                if kind == "complaint" and worst_aspect == aspect:
                    group = select_group(listings, column, label)
                    table = _quote_group(result, mentions, aspect, group, GROUP_QUOTE_COUNT)
                    group_quotes.append(table.assign(kind=kind))
    result.quotes = _concatenate_tables(quotes)
    result.samples = _concatenate_tables(samples)
    result.group_quotes = _concatenate_tables(group_quotes)


def _get_group_labels(listings: Mapping[str, pd.DataFrame], review_ids: pd.Index) -> dict[str, pd.Series]:
    """Return the labels that list the reviews, for each column that has at least two groups."""
    labels = {
        column: listing.loc[listing.index.isin(review_ids), "label"] for column, listing in listings.items()
    }
    return {column: values for column, values in labels.items() if values.nunique() > 1}


def _compare_groups(complaints: pd.DataFrame, labels: pd.Series, level: float) -> pd.DataFrame:
    """Return the table of `by_group`, for labels whose index repeats a review that several groups list."""
    listed_complaints = complaints.loc[labels.index].reset_index(drop=True)
    return by_group(listed_complaints, labels.reset_index(drop=True), pd.Series(labels.index), level)


def _select_extreme_groups(group_tables: dict[str, pd.DataFrame], problems: list[str]) -> pd.DataFrame:
    """Return the significantly worst and best groups, indexed by aspect, column and group."""
    extremes = {}
    for column, table in group_tables.items():
        for aspect in problems:
            ranking = table.loc[aspect]
            worst = ranking[ranking["verdict"] == "worse"].head(MAX_EXTREME_GROUPS)
            best = ranking[ranking["verdict"] == "better"].tail(MAX_EXTREME_GROUPS)
            extremes[aspect, column] = pd.concat([worst, best])
    return pd.concat(extremes, names=["aspect", "column"]) if extremes else pd.DataFrame()


def _detect_trends(
    result: Findings,
    prepared: PreparedReviews,
    complaints: pd.DataFrame,
    focus_groups: list[Group],
    level: float,
) -> pd.DataFrame:
    """Test each problem for a trend within items: in all reviews, the focus groups and its extreme groups."""
    series = {(aspect, "", ""): complaints[aspect] for aspect in result.problems}
    focus_keys = [(aspect, group.column, group.label) for aspect in result.problems for group in focus_groups]
    for aspect, column, label in [*focus_keys, *result.extremes.index]:
        group = select_group(prepared.listings, column, label)
        series[aspect, column, label] = complaints.loc[complaints.index.isin(group.review_ids), aspect]
    table = trends(series, prepared.reviews["time"], prepared.reviews.get("item"), level)
    return table.rename_axis(["aspect", "column", "group"])


def _add_comparisons(
    result: Findings, prepared: PreparedReviews, focus_groups: list[Group], saved_model: Aspects | None
) -> None:
    """Set the tables with verdicts. They share the significance level, so that it holds for the report."""
    complaints = result.sentiments < -POLARITY_THRESHOLD
    reviews = prepared.reviews.filter(["rating", "time"]).loc[complaints.index]
    group_labels = _get_group_labels(prepared.listings, complaints.index)
    has_times = "time" in reviews and reviews["time"].nunique() > 1
    table_count = len(group_labels) + has_times + bool(focus_groups) + (saved_model is not None)
    level = SIGNIFICANCE_LEVEL / max(table_count, 1)

    if focus_groups:
        result.focus = compare_focus_groups(complaints, focus_groups, level)
    if saved_model is not None:
        result.changes = compare_with_fit(saved_model, complaints, level)
    if not result.problems:
        return
    for column, labels in group_labels.items():
        result.groups[column] = _compare_groups(complaints[result.problems], labels, level)
    result.extremes = _select_extreme_groups(result.groups, result.problems)
    if has_times:
        result.periods = by_period(pd.concat([reviews["rating"], complaints], axis=1), reviews["time"])
        result.trends = _detect_trends(result, prepared, complaints, focus_groups, level)


def _rank_findings(reviews: pd.DataFrame, output: ModelOutput) -> Findings:
    """Return the findings with the table of aspects, the problems and the strengths."""
    aspects = count_aspects(output.model.aspects(), output.sentiments)
    problems = select_problems(aspects)
    strengths = select_strengths(aspects)
    rankings = {
        kind: rank_aspects(aspects.loc[names], kind, len(output.sentiments))
        for kind, names in (("complaint", problems), ("praise", strengths))
    }
    return Findings(
        reviews,
        model=output.model,
        aspects=aspects,
        problems=problems,
        strengths=strengths,
        sentiments=output.sentiments[aspects.index],
        rankings=rankings,
    )


def findings(
    reviews: pd.DataFrame,
    model: Aspects | None = None,
    by: str | None = None,
    focus: str | Sequence[str] | None = None,
    *,
    refit: bool = True,
    relabel: Mapping[str, str | None] | None = None,
) -> Findings:
    """Fit an aspect model, and compute the report's tables of effects, quotes, groups and trends.

    A review that is listed several times counts once. E-mail addresses and phone numbers are masked before
    the model reads the text.

    Parameters
    ----------
    reviews
        The reviews, with raw `text`, and optionally `rating`, `item`, `time`, `user` and `review_id`.
    model
        The estimator to fit a copy of. The default is `Aspects()`.
    by
        A column to group by, in addition to the item.
    focus
        An item's id or name, or a value of `by`. Its reviews are compared with all the others, and the
        quotes are taken from them. With a list of two, the first is compared with the second.
    refit
        With False, `model` is already fitted. Its aspects and effects are applied to `reviews`.
    relabel
        New names for aspects, as in `Aspects.relabel_aspects`. `model` is not modified.

    Returns
    -------
    Findings
        The tables. If the reviews cannot support a ranking of aspects, `lacking` gives the reason.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate_hotels(1000)
    >>> result = rp.findings(reviews, rp.Aspects({"noise": ["noise", "loud"]}), focus="Hotel Larch")
    >>> result.problems
    ['noise']
    >>> result.focus.loc["noise", "verdict"]
    'worse'
    """
    if not refit and model is None:
        raise ValueError("`refit=False` requires a fitted `model`; got None.")
    prepared = prepare_reviews(reviews, by)
    focus_groups = find_focus_groups(focus, prepared.listings)
    read_reviews = fit_model if refit else apply_model
    try:
        output = read_reviews(model or Aspects(), prepared.reviews, relabel)
    except InsufficientDataError as error:
        return Findings(prepared.reviews, lacking=str(error))
    if output.sentiments.index.empty:
        return Findings(prepared.reviews, lacking=NO_WORDS_MESSAGE)
    if pd.notna(output.model.agreement_) and not output.model.signal_:
        return Findings(prepared.reviews, lacking=NO_SIGNAL_MESSAGE)

    result = _rank_findings(prepared.reviews, output)
    with limit_blas_threads():
        _add_comparisons(result, prepared, focus_groups, saved_model=None if refit else output.model)
    _add_quotes(result, output, prepared.listings, focus_groups)
    return result
