"""A pandas extension array of tokenized texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.extensions import ExtensionArray, ExtensionDtype


@dataclass(frozen=True)
class Corpus:
    """Tokenized documents. Document d is `lemmas[lemma_ids[offsets[d] : offsets[d + 1]]]`.

    The last document is always empty, and is the fill value for missing rows.
    """

    lemma_ids: np.ndarray
    offsets: np.ndarray
    lemmas: np.ndarray
    language: str
    text_hashes: np.ndarray  # of the raw texts, for duplicate detection; 0 for a blank text


class TokenDtype(ExtensionDtype):
    """The dtype of a `TokenArray`. Each scalar is a text's lemmas, joined by spaces."""

    name = "tokens"
    type = str

    @classmethod
    def construct_array_type(cls) -> Any:  # the attribute above shadows the builtin `type`
        """Return the array class of this dtype."""
        return TokenArray


class TokenArray(ExtensionArray):
    """A column of indices, `rows`, into a shared `corpus`, so that indexing a table copies no text."""

    dtype = TokenDtype()

    def __init__(self, corpus: Corpus, rows: np.ndarray) -> None:
        self.corpus = corpus
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> Any:
        if not pd.api.types.is_integer(key):
            return TokenArray(self.corpus, self.rows[pd.api.indexers.check_array_indexer(self, key)])
        row = self.rows[key]
        lemma_ids = self.corpus.lemma_ids[self.corpus.offsets[row] : self.corpus.offsets[row + 1]]
        return " ".join(self.corpus.lemmas[lemma_ids])

    def __eq__(self, other: object) -> np.ndarray:  # type: ignore[override]
        other_texts = other if isinstance(other, str) else np.asarray(other, object)
        return np.asarray(self, object) == other_texts

    @property
    def nbytes(self) -> int:
        """The size of the indices in bytes, without the shared corpus."""
        return self.rows.nbytes

    @property
    def lengths(self) -> np.ndarray:
        """The number of lemmas in each text."""
        return self.corpus.offsets[self.rows + 1] - self.corpus.offsets[self.rows]

    def sample_leading_lemmas(self, max_texts: int, max_lemmas: int) -> list[str]:
        """Return, in one list, the first `max_lemmas` lemmas of each text in a seeded sample."""
        sample_size = min(len(self), max_texts)
        sample = self[np.random.default_rng(0).choice(len(self), sample_size, replace=False)]
        token_indices = self.corpus.offsets[sample.rows, None] + np.arange(max_lemmas)
        is_in_text = np.arange(max_lemmas) < sample.lengths[:, None]
        return list(self.corpus.lemmas[self.corpus.lemma_ids[token_indices[is_in_text]]])

    def factorize(self, use_na_sentinel: bool = True) -> tuple[np.ndarray, Self]:
        """Return an integer code for each text, and the distinct texts, compared by their lemmas."""
        codes, _ = pd.factorize(np.asarray(self, object))
        _, first_indices = np.unique(codes, return_index=True)
        return codes, self[first_indices]

    def unique(self) -> Self:
        """Return the distinct texts, in order of first occurrence."""
        _, distinct_texts = self.factorize()
        return distinct_texts

    def isna(self) -> np.ndarray:
        """Return False for every text: a missing text is an empty document."""
        return np.zeros(len(self), bool)

    def copy(self) -> Self:
        """Copy the indices, and share the corpus."""
        return type(self)(self.corpus, self.rows.copy())

    def take(self, indices: ArrayLike, *, allow_fill: bool = False, fill_value: object = None) -> Self:
        """Select texts by index. With `allow_fill`, index -1 selects the empty document."""
        empty_row = len(self.corpus.text_hashes) - 1
        rows = pd.api.extensions.take(self.rows, indices, allow_fill=allow_fill, fill_value=empty_row)
        return type(self)(self.corpus, rows)

    @classmethod
    def _from_sequence(cls, *args: object, **kwargs: object) -> NoReturn:
        raise ValueError(
            "This operation requires a string column, but the column is tokenized. "
            'Apply it before `tokenize`, or convert with `.astype({"text": "str"})`.'
        )

    __arrow_array__ = _from_sequence

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Self]) -> Self:
        corpus = to_concat[0].corpus
        if any(tokens.corpus is not corpus for tokens in to_concat):
            raise ValueError(
                "Cannot concatenate token columns from different tokenize() calls. "
                "Concatenate the tables first, then tokenize."
            )
        return cls(corpus, np.concatenate([tokens.rows for tokens in to_concat]))
