"""Clauses at punctuation and contrastive conjunctions."""

import numpy as np
import pandas as pd
import pytest

import replicate as rp
from replicate.text.clauses import find_capitalized_words, split_clauses


@pytest.mark.parametrize(
    ("text", "language", "clauses"),
    [
        ("Clean, quiet but small.Rude staff!", "en", ["Clean, quiet", "but small.", "Rude staff!"]),
        ("Cost 3.50 &amp; more<br />Fine <b>bed</b>\r\n123", "en", ["Cost 3.50 & more", "Fine bed"]),
        ("Butter on rebuttal", "en", ["Butter on rebuttal"]),
        ("Schön, aber laut; ❤️", "de", ["Schön,", "aber laut;", "❤️"]),
        ("Bonito pero caro but fine", "en+es", ["Bonito", "pero caro", "but fine"]),
        ("很好。太吵！", "zh", ["很好。", "太吵！"]),
        (None, "en", []),
    ],
)
def test_split_clauses_matches_expected_clauses(text, language, clauses):
    found = split_clauses(pd.Series(["First.", text]), language)
    assert found.text.tolist() == ["First.", *clauses]
    assert found.review.tolist() == np.minimum(found.clause, 1).tolist()


def test_split_clauses_is_independent_of_batch_size(monkeypatch):
    texts = rp.simulate_hotels(50)[0]["text"]
    whole = split_clauses(texts, "en")
    monkeypatch.setattr("replicate.text.clauses.REVIEWS_PER_BATCH", 1)
    assert all(map(np.array_equal, split_clauses(texts, "en"), whole))
    named = pd.Series(["We met Anna at the Ritz", "Paris", "NO way"] * 7)
    assert find_capitalized_words(named).tolist() == ["Anna", "Ritz"] * 7
