import pandas as pd

from replicate.evaluate.quotes import quotes, sample_quotes


def test_quotes_skips_short_redundant_and_partly_masked_clauses():
    clauses = [
        "Noise.",
        "The noise from the bar below went on until three in the morning on every night of our stay.",
        "The noise from the bar below went on until four in the morning on every night of our stay.",
        "Loud trains passed the window from dawn, and nobody could sleep in that noise.",
        "If you want to hear how loud the noise from the bar was on every night, write to jo.",
    ]
    reviews = pd.DataFrame({"rating": 1.0, "text": [*clauses[:-1], clauses[-1] + "Smith@example.org"]})
    mentions = pd.DataFrame({"review": range(5), "sentiment": -0.8, "quote": clauses})
    assert set(quotes(mentions, reviews, ["noise", "loud"], n=2)["review"]) in ({1, 3}, {2, 3})


def test_sample_quotes_draws_reviews_uniformly():
    """Half of the reviews have five times as many clauses, which must not make them likelier."""
    review_ids = pd.Index(range(2000)).repeat([1, 5] * 1000)
    mentions = pd.DataFrame({"review": review_ids, "sentiment": -0.5, "quote": "Noise."})
    sample = sample_quotes(mentions, pd.DataFrame({"text": ["Noise."] * 2000}), 400)
    assert sample["review"].nunique() == 400
    assert 0.42 < (sample["review"] % 2).mean() < 0.58
