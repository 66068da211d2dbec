"""The text of `Ranker`'s explanations, assembled in Arrow so that no Python loop runs per recommendation."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from replicate.models.ranking.profiles import find_shared_words

# An explanation's key holds the source item in its high bits and the recommended item in its low bits.
# An explanation without a source item has a negative key.
SOURCE_ITEM_SHIFT = 32
POPULAR_KEY = -1
USER_WORDS_KEY = -2
WORD_PREFIXES = ("; both: ", ", ", ", ")  # one for each row of `find_shared_words`


def _to_arrow_string(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _take_strings(strings: pd.Index, indices: np.ndarray) -> pa.Array:
    """Return `strings[indices]`, with null for a negative index."""
    return pa.array(strings, pa.large_string()).take(pa.array(indices, mask=indices < 0))


def format_explanations(
    source_items: np.ndarray,
    items: np.ndarray,
    matches_user_words: np.ndarray,
    item_ids: pd.Index,
    item_words: np.ndarray,
    vocabulary: pd.Index,
) -> ExtensionArray:
    """Format one explanation per recommendation. Each distinct explanation is formatted once.

    Parameters
    ----------
    source_items
        The index of the user's item with the strongest path to the recommended item, or -1.
    items
        The index of the recommended item.
    matches_user_words
        Whether a recommendation without a source item is due to the user's words, rather than popularity.
    item_ids
        The id of each item.
    item_words
        Each item's top words, as indices into `vocabulary`.
    vocabulary
        The words.
    """
    pair_keys = (source_items.astype(np.int64) << SOURCE_ITEM_SHIFT) | items
    sourceless_keys = np.where(matches_user_words, USER_WORDS_KEY, POPULAR_KEY)
    key_indices, distinct_keys = pd.factorize(np.where(source_items < 0, sourceless_keys, pair_keys))
    distinct_sources = (distinct_keys >> SOURCE_ITEM_SHIFT).astype(np.int32)
    distinct_items = distinct_keys.astype(np.int32)
    shared_words = find_shared_words(item_words, len(vocabulary), distinct_sources, distinct_items)

    empty_string = _to_arrow_string("")
    parts = [_to_arrow_string("reviewed "), _take_strings(item_ids, distinct_sources)]
    for prefix, word_indices in zip(WORD_PREFIXES, shared_words, strict=True):
        parts.append(pc.if_else(word_indices >= 0, _to_arrow_string(prefix), empty_string))
        parts.append(_take_strings(vocabulary, word_indices).fill_null(""))
    source_explanations = pc.binary_join_element_wise(*parts, empty_string)  # null without a source item
    sourceless_explanations = pc.if_else(
        distinct_keys == POPULAR_KEY,
        _to_arrow_string("popular"),
        _to_arrow_string("matches the user's own words"),
    )
    distinct_explanations = pc.coalesce(source_explanations, sourceless_explanations)
    return pd.array(distinct_explanations.take(key_indices), "str")
