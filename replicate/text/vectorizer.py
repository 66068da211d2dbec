"""Sparse term counts over a vocabulary that is selected on the training rows.

A term id is a lemma id or, for a lemma that follows a negation, the lemma id plus the number of lemmas.
`term_shifts[lemma_id]` is what a lemma adds to the next term's id: that number for a negation, else 0.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_scalar

from replicate.text.languages import check_language, get_word_list
from replicate.text.token_array import TokenArray
from replicate.text.tokenization import tokenize_texts
from replicate.utils.compilation import compile_kernel
from replicate.utils.parallel import map_threaded, partition_rows

#: The maximum number of texts that language detection samples.
LANGUAGE_SAMPLE_TEXTS = 1000
#: The maximum number of lemmas that it takes from each of them.
LANGUAGE_SAMPLE_LEMMAS = 30


@compile_kernel
def _count_term_frequencies(
    lemma_ids: np.ndarray, offsets: np.ndarray, term_shifts: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Return the total count of each term id in the corpus's documents `rows`."""
    frequencies = np.zeros(2 * len(term_shifts), np.int64)
    for row in rows:
        shift = 0
        for lemma_id in lemma_ids[offsets[row] : offsets[row + 1]]:
            frequencies[lemma_id + shift] += 1
            shift = term_shifts[lemma_id]
    return frequencies


@compile_kernel
def _count_group_terms(
    lemma_ids: np.ndarray,
    offsets: np.ndarray,
    term_shifts: np.ndarray,
    rows: np.ndarray,
    group_offsets: np.ndarray,
    term_columns: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Count the terms of each group of documents, and return each group's number of distinct columns.

    Group g is `rows[group_offsets[g] : group_offsets[g + 1]]`. Its CSR row is written to `indices` and
    `counts` from `indptr[g]` on, unless those arrays are empty.
    """
    # Slot c + 1 is column c. Slot 0 takes the terms outside the vocabulary, and is never output.
    slot_counts = np.zeros(term_columns.max() + 2, np.int32)
    used_slots = np.empty(len(slot_counts) + 1, np.int32)
    row_sizes = np.zeros(len(group_offsets) - 1, np.int64)
    for group in range(len(row_sizes)):
        row_size = 0
        slot_counts[0] = 1
        for row in rows[group_offsets[group] : group_offsets[group + 1]]:
            shift = 0
            for lemma_id in lemma_ids[offsets[row] : offsets[row + 1]]:
                slot = term_columns[lemma_id + shift] + 1
                shift = term_shifts[lemma_id]
                # Branchless: the slot is always written, and kept only at its first occurrence.
                used_slots[row_size] = slot
                row_size += slot_counts[slot] == 0
                slot_counts[slot] += 1
        for index in range(row_size):
            slot = used_slots[index]
            if len(indices):
                indices[indptr[group] + index] = slot - 1
                counts[indptr[group] + index] = slot_counts[slot]
            slot_counts[slot] = 0
        row_sizes[group] = row_size
    return row_sizes


def _build_count_matrix(
    tokens: TokenArray,
    group_offsets: np.ndarray,
    term_shifts: np.ndarray,
    term_columns: np.ndarray,
    column_count: int,
) -> sparse.csr_matrix:
    """Build the matrix whose row g counts the terms of `tokens[group_offsets[g] : group_offsets[g + 1]]`."""
    token_offsets = np.append(0, tokens.lengths.cumsum())
    group_ranges = partition_rows(token_offsets[group_offsets])

    def run_pass(indptr: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        indices = np.empty(indptr[-1], np.int32)
        counts = np.empty(indptr[-1], np.int32)

        def count_range(group_range: tuple[int, int]) -> np.ndarray:
            start, stop = group_range
            return _count_group_terms(
                tokens.corpus.lemma_ids,
                tokens.corpus.offsets,
                term_shifts,
                tokens.rows,
                group_offsets[start : stop + 1],
                term_columns,
                indptr[start:],
                indices,
                counts,
            )

        row_sizes = np.concatenate(map_threaded(count_range, group_ranges))
        return counts, indices, row_sizes

    # The first pass only measures the rows, so that the second writes straight into the final arrays.
    _, _, row_sizes = run_pass(np.zeros_like(group_offsets))
    indptr = np.append(0, row_sizes.cumsum())
    counts, indices, _ = run_pass(indptr)
    return sparse.csr_matrix((counts, indices, indptr), shape=(len(row_sizes), column_count))


@dataclass(eq=False, repr=False)
class ReviewVectorizer(TransformerMixin, BaseEstimator):
    """Count the most frequent lemmas, after the LDA-LFM paper's preprocessing.

    Text is lower-cased, and its markup, digits, punctuation, stop words and one-letter words are removed.
    Negations are kept, and "isn't" becomes "not".

    Parameters
    ----------
    max_words
        The maximum size of the vocabulary. Ties in frequency go to the word that sorts first.
    language
        The code that selects the lemmas and the stop words, such as "de", or "en+es" for mixed texts.
    join_negations
        Count a word after a negation as a separate term, such as "not clean", if that term is frequent
        enough to be in the vocabulary.

    Examples
    --------
    >>> import replicate as rp
    >>> vectorizer = rp.ReviewVectorizer()
    >>> counts = vectorizer.fit_transform(["Clean rooms, clean beds.", "The room wasn't clean."])
    >>> vectorizer.get_feature_names_out().tolist()
    ['clean', 'room', 'bed', 'not']
    >>> counts.toarray().tolist()
    [[2, 1, 1, 0], [1, 1, 0, 1]]
    """

    max_words: int = 5000
    language: str = "en"
    join_negations: bool = False

    def _compute_term_shifts(self, tokens: TokenArray) -> np.ndarray:
        lemmas = pd.Index(tokens.corpus.lemmas, dtype=object)
        negations = get_word_list("negations", self.language) if self.join_negations else []
        return np.where(lemmas.isin(negations), len(lemmas), 0)

    def _list_terms(self, tokens: TokenArray) -> np.ndarray:
        """Return the string of each term id."""
        lemmas = tokens.corpus.lemmas
        if not self.join_negations:
            return lemmas
        negation = get_word_list("negations", self.language)[0]
        return np.concatenate([lemmas, f"{negation} " + lemmas])

    def _map_terms_to_columns(self, tokens: TokenArray) -> np.ndarray:
        """Return the column of each term id, or -1 for a term outside the vocabulary."""
        terms = pd.Index(self._list_terms(tokens), dtype=object)
        columns = pd.Index(self.words_, dtype=object).get_indexer(terms)
        if self.join_negations:  # "not x" counts as "x" if it is outside the vocabulary
            plain_columns, negated_columns = np.split(columns, 2)
            negated_columns = np.where(negated_columns < 0, plain_columns, negated_columns)
            columns = np.concatenate([plain_columns, negated_columns])
        return np.append(columns, -1).astype(np.int32)  # never empty, so the kernel can take its maximum

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Select the vocabulary from these texts alone.

        Parameters
        ----------
        X
            Texts, or a table with a `text` column. They may be tokenized already.
        y
            Ignored.

        Returns
        -------
        ReviewVectorizer
            The fitted vectorizer.
        """
        check_scalar(self.max_words, "max_words", (int, np.integer), min_val=1)
        tokens = tokenize_texts(X, self.language)
        lemma_sample = tokens.sample_leading_lemmas(LANGUAGE_SAMPLE_TEXTS, LANGUAGE_SAMPLE_LEMMAS)
        check_language(lemma_sample, self.language)
        frequencies = _count_term_frequencies(
            tokens.corpus.lemma_ids, tokens.corpus.offsets, self._compute_term_shifts(tokens), tokens.rows
        )
        if not frequencies.any():
            raise ValueError(
                "The texts contain no words after stop words, digits and punctuation are removed."
            )
        min_frequency = max(1, np.sort(frequencies)[-self.max_words :][0])
        candidate_ids = np.flatnonzero(frequencies >= min_frequency)
        candidate_terms = self._list_terms(tokens)[candidate_ids]
        sort_keys = (-frequencies[candidate_ids]).tolist()
        ranked_terms = [term for _, term in sorted(zip(sort_keys, candidate_terms, strict=True))]
        self.words_ = ranked_terms[: self.max_words]
        return self

    def transform(
        self, X: Iterable[str], groups: np.ndarray | None = None, n_groups: int = 0
    ) -> sparse.csr_matrix:
        """Count the vocabulary's terms in each text, or in each group of texts.

        Parameters
        ----------
        X
            Texts, or a table with a `text` column. They may be tokenized already.
        groups
            The group index of each text. If given, row g sums the texts of group g, and texts with
            index -1 are excluded.
        n_groups
            The number of rows in the result, if `groups` is given.

        Returns
        -------
        scipy.sparse.csr_matrix
            Counts, with a row for each text or group and a column for each term.
        """
        check_is_fitted(self)
        tokens = tokenize_texts(X, self.language)
        if groups is None:
            group_offsets = np.arange(len(tokens) + 1)
        else:
            order = np.argsort(groups, kind="stable")
            tokens = tokens.take(order)
            group_offsets = np.searchsorted(groups[order], np.arange(n_groups + 1))
        term_shifts = self._compute_term_shifts(tokens)
        term_columns = self._map_terms_to_columns(tokens)
        return _build_count_matrix(tokens, group_offsets, term_shifts, term_columns, len(self.words_))

    def fit_transform(self, X: Iterable[str], y: object = None) -> sparse.csr_matrix:
        """Select the vocabulary and count its terms, tokenizing only once.

        Parameters
        ----------
        X
            Texts, or a table with a `text` column. They may be tokenized already.
        y
            Ignored.

        Returns
        -------
        scipy.sparse.csr_matrix
            Counts, with a row for each text and a column for each term.
        """
        tokens = tokenize_texts(X, self.language)
        return self.fit(tokens).transform(tokens)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the vocabulary.

        Parameters
        ----------
        input_features
            Ignored.

        Returns
        -------
        numpy.ndarray
            The term of each column, the most frequent first.
        """
        check_is_fitted(self)
        return np.array(self.words_, object)
