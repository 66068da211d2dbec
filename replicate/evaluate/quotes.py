"""Selection of representative, diverse quotes for an aspect, with personal data masked."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from replicate.text.masking import mask_personal_data
from replicate.text.plain_text import convert_to_plain_text

#: The largest number of mentions that are scored, which bounds the size of the similarity matrix.
MAX_CANDIDATES = 400
#: The range of lengths, in characters, in which a quote's score is not penalised.
MIN_PREFERRED_LENGTH = 100
MAX_PREFERRED_LENGTH = 250
#: The number of the aspect's top words that are searched for, and the most matches that raise a score.
KEYWORD_COUNT = 6
MAX_KEYWORD_MATCHES = 2
#: The percentile rank above which a review's rating agrees fully with the quote's polarity.
MAX_AGREEMENT_RANK = 0.6
#: Added to the keyword and agreement factors, so that neither alone can make a score zero.
SCORE_SMOOTHING = 0.3
#: The number of quotes selected for each one returned, since masking can disqualify some.
OVERSAMPLING_FACTOR = 3


def _score_candidates(candidates: pd.DataFrame, words: list[str], similarities: np.ndarray) -> pd.Series:
    """Score each quote by its length, keywords, polarity, agreement with its rating, and centrality."""
    lengths = candidates["quote"].str.len()
    length_factor = (lengths / MIN_PREFERRED_LENGTH).clip(upper=1) * (MAX_PREFERRED_LENGTH / lengths).clip(
        upper=1
    )

    lowercase_quotes = candidates["quote"].str.lower()
    match_counts = sum(lowercase_quotes.str.contains(word, regex=False) for word in words[:KEYWORD_COUNT])
    keyword_factor = SCORE_SMOOTHING + np.minimum(match_counts, MAX_KEYWORD_MATCHES)

    signed_ratings = np.sign(candidates["sentiment"]) * candidates["rating"]
    agreement_ranks = signed_ratings.rank(pct=True).fillna(MAX_AGREEMENT_RANK)
    agreement_factor = SCORE_SMOOTHING + agreement_ranks.clip(upper=MAX_AGREEMENT_RANK)

    centrality = similarities.mean(axis=0) ** 0.5
    return length_factor * keyword_factor * (candidates["sentiment"].abs() * agreement_factor * centrality)


def _select_diverse(
    scores: pd.Series, similarities: np.ndarray, review_ids: pd.Series, count: int
) -> list[int]:
    """Greedily select up to `count` indices, one a review, penalising similarity to those selected."""
    selected_indices: list[int] = []
    while len(selected_indices) < count and scores.max() > 0:
        best_index = scores.idxmax()
        selected_indices.append(best_index)
        penalties = (1 - similarities[best_index]) ** 2
        scores = (scores * penalties).mask(review_ids == review_ids[best_index], 0)
    return selected_indices


def select_quotes(mentions: pd.DataFrame, reviews: pd.DataFrame, words: list[str], n: int) -> pd.DataFrame:
    """Return the rows of `quotes` for reviews that are already masked."""
    candidates = mentions.sample(min(len(mentions), MAX_CANDIDATES), random_state=0).drop_duplicates("quote")
    candidates = candidates.join(reviews, on="review").reset_index(drop=True)
    if candidates.empty:
        return candidates
    vectors = TfidfVectorizer(token_pattern=r"\w+|\S").fit_transform(candidates["quote"])
    similarities = (vectors @ vectors.T).toarray()
    scores = _score_candidates(candidates, words, similarities)
    return candidates.loc[_select_diverse(scores, similarities, candidates["review"], n)]


def sample_quotes(mentions: pd.DataFrame, reviews: pd.DataFrame, n: int) -> pd.DataFrame:
    """Draw `n` of the reviews in `mentions` at random, each with its most polar clause."""
    most_polar_rows = mentions["sentiment"].abs().groupby(mentions["review"]).idxmax()
    sampled_rows = most_polar_rows.sample(min(len(most_polar_rows), n), random_state=0)
    return mentions.loc[sampled_rows].join(reviews, on="review")


def quotes(mentions: pd.DataFrame, reviews: pd.DataFrame, words: list[str], n: int = 3) -> pd.DataFrame:
    """Select the most representative quotes among one aspect's complaints, or among its praise.

    A quote scores highly if it is of moderate length, has a strong polarity, contains the aspect's `words`,
    resembles the other mentions and agrees with its review's rating. Similarity to a quote that is already
    selected is penalised.

    Parameters
    ----------
    mentions
        The rows of `Aspects.mentions` for one aspect and one polarity.
    reviews
        The reviews that `mentions` refers to, with `rating` and `text` columns.
    words
        The aspect's top words, best first.
    n
        The largest number of quotes to return.

    Returns
    -------
    pandas.DataFrame
        The selected mentions joined with their reviews, best first. E-mail addresses and phone numbers are
        masked in `quote` and `text`.

    Examples
    --------
    >>> import pandas as pd
    >>> from replicate.evaluate.quotes import quotes
    >>> texts = ["Bad.", "The noise from the bar kept us awake, so call me on 555-0143."]
    >>> reviews = pd.DataFrame({"rating": [2, 1], "text": texts})
    >>> mentions = pd.DataFrame({"review": [0, 1], "sentiment": -0.8, "quote": texts})
    >>> quotes(mentions, reviews, ["noise"], n=1)["quote"].item()
    'The noise from the bar kept us awake, so call me on [phone].'
    """
    selected = select_quotes(mentions, reviews, words, OVERSAMPLING_FACTOR * n)
    for column in ("quote", "text"):
        selected[column] = mask_personal_data(convert_to_plain_text(selected[column]))
    # A clause can end inside an e-mail address, which is then masked only in the full text.
    is_fully_masked = [quote in text for quote, text in zip(selected["quote"], selected["text"], strict=True)]
    return selected.loc[is_fully_masked].head(n)
