"""Comparison of one group of reviews with another, or with all the others."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import pandas as pd

from replicate.evaluate.trends import against_rest
from replicate.utils.errors import Option, OptionError

MAX_FOCUS_GROUPS = 2
#: The largest number of similar names that an error message offers.
MAX_SUGGESTIONS = 3


class Group(NamedTuple):
    """An item or a value of `by`, and the index labels of the reviews that it lists."""

    column: str
    label: str
    review_ids: pd.Index


def select_group(listings: Mapping[str, pd.DataFrame], column: str, label: str) -> Group:
    """Return the group of `column` that has this label."""
    listing = listings[column]
    return Group(column, label, listing.index[listing["label"] == label])


def _normalize_name(name: str) -> str:
    return " ".join(name.casefold().split())


def _find_group(name: str, listings: Mapping[str, pd.DataFrame]) -> Group:
    """Return the group with this id or name, ignoring case and white space if none has it exactly."""
    keys_by_name: dict[str, tuple[str, str]] = {}
    for column, listing in listings.items():
        for group in listing.drop_duplicates("label").itertuples():
            for known_name in (group.id, group.name, group.label):
                keys_by_name.setdefault(known_name, (column, group.label))
    if name in keys_by_name:
        return select_group(listings, *keys_by_name[name])

    query = _normalize_name(name)
    matches = [known_name for known_name in keys_by_name if _normalize_name(known_name) == query]
    if len({keys_by_name[match] for match in matches}) == 1:
        return select_group(listings, *keys_by_name[matches[0]])
    matches += [known_name for known_name in keys_by_name if query in _normalize_name(known_name)]
    matches += get_close_matches(name, keys_by_name, MAX_SUGGESTIONS)
    suggestions = list(dict.fromkeys(matches))[:MAX_SUGGESTIONS]
    advice = f" Similar names: {', '.join(map(repr, suggestions))}." if suggestions else ""
    raise OptionError(
        Option("focus"),
        " must be an item or a value of ",
        Option("by"),
        f"; none is called {name!r}.{advice}",
    )


def find_focus_groups(focus: str | Sequence[str] | None, listings: Mapping[str, pd.DataFrame]) -> list[Group]:
    """Return the groups that `focus` names: none, one or two."""
    if not focus:
        return []
    names = [focus] if isinstance(focus, str) else list(focus)
    if len(names) > MAX_FOCUS_GROUPS:
        raise OptionError(Option("focus"), f" takes at most {MAX_FOCUS_GROUPS} names; got {len(names)}.")
    return [_find_group(name, listings) for name in names]


def compare_focus_groups(complaints: pd.DataFrame, groups: list[Group], level: float) -> pd.DataFrame:
    """Compare the first group with the second, or with the rest. A review that both list is left out."""
    first, *others = groups
    in_first = pd.Series(complaints.index.isin(first.review_ids), index=complaints.index)
    in_second = complaints.index.isin(others[0].review_ids) if others else ~in_first
    is_compared = in_first != in_second
    first_count = int((in_first & is_compared).sum())
    second_count = int((in_second & is_compared).sum())
    other_label = others[0].label if others else ""
    if not first_count or not second_count:
        other_description = repr(other_label) if others else "the other groups"
        raise OptionError(
            Option("focus"),
            f" {first.label!r} and {other_description} must each have counted reviews that the other does "
            f"not list; got {first_count} and {second_count}.",
        )
    table = against_rest(complaints[is_compared], in_first[is_compared], level)
    table.attrs = {
        "name": first.label,
        "column": first.column,
        "reviews": first_count,
        "other_name": other_label,
        "other_reviews": second_count,
    }
    return table
