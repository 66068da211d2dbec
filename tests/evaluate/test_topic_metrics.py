import pandas as pd
import pytest

import replicate as rp

DISJOINT_TEXTS = ["guitar piano", "oven kettle"] * 20


@pytest.fixture(scope="module")
def model():
    return rp.LDA(2).fit(pd.DataFrame({"text": DISJOINT_TEXTS}))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        pytest.param(DISJOINT_TEXTS, pytest.approx(1), id="only together"),
        pytest.param(["guitar oven", "piano kettle"], -1, id="never together"),
        pytest.param(["guitar piano oven kettle", "guitar oven", "piano kettle", ""], 0, id="independent"),
    ],
)
def test_coherence_matches_known_npmi(model, texts, expected):
    assert rp.coherence(model, pd.DataFrame({"text": texts}), n_words=2) == expected


@pytest.mark.parametrize(("n_words", "expected"), [(2, 1), (4, 0.5)])
def test_diversity_is_fraction_of_distinct_words(model, n_words, expected):
    assert rp.diversity(model, n_words) == expected
