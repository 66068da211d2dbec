"""The Aspects estimator: each clause's aspect and polarity, and their effects on the rating."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from replicate.data.scales import Scale, reverse_ratings
from replicate.models.aspects import adaptation, agreement, discovery, sentiment
from replicate.models.aspects.encoders import load_encoder, reload_encoder
from replicate.models.aspects.phrases import Phrases, mark_terms, split_phrases
from replicate.models.aspects.prior import PRIOR_DOMAINS, Prior, load_prior
from replicate.models.aspects.relabeling import merge_words, resolve_new_names
from replicate.models.aspects.segmentation import fit_pair_weights
from replicate.models.aspects.tables import AspectPredictions, build_mention_table
from replicate.models.aspects.training_mentions import (
    TrainingMentions,
    collect_training_mentions,
    summarize_mentions,
)
from replicate.models.aspects.training_sample import TrainingSample, encode_items, select_training_sample
from replicate.models.base import BaseReviewEstimator
from replicate.numerics.sparse import build_group_matrix
from replicate.text.languages import parse_language_codes
from replicate.text.token_array import TokenArray
from replicate.utils.parallel import limit_blas_threads


@dataclass(eq=False, repr=False)
class Aspects(BaseReviewEstimator):
    """Aspect-based sentiment analysis, with no labels other than the reviews' overall ratings.

    It assigns each clause an aspect and a polarity, and estimates the rating that goes with each complaint
    and with each praise. A sentiment below −0.2 is a complaint, and one above 0.2 is praise. It reads the
    text as written, so do not `tokenize` first.

    Parameters
    ----------
    seeds
        Your own aspects: a name, and a few seed words for each.
    discover
        Whether to discover more aspects besides the seeded ones. With no seeds it always discovers them.
    max_aspects
        The maximum number of aspects to discover. Small tables get fewer.
    encoder
        A model2vec or ONNX model, as a directory or a name on Hugging Face. Needs the `encoder` extra.
    language
        The code of the texts' language, as in `ReviewVectorizer`. Only English has a polarity prior, so any
        other language requires ratings.
    prior_domains
        The domains whose polarity models are averaged into the English prior. Leave one out to evaluate on
        it, or all to learn polarity from the ratings alone.
    scale
        The worst and the best rating. It is required only if a lower rating is better, as in `(5, 1)`.
    random_state
        Has no effect, since the fit is deterministic.

    Attributes
    ----------
    signal_
        Whether the texts predict the ratings significantly, out of fold. If not, the effects are NaN.
    agreement_
        The out-of-fold correlation between a review's sentiment and its rating, or NaN without ratings.

    Examples
    --------
    >>> import replicate as rp
    >>> reviews, _ = rp.simulate_hotels(500)
    >>> model = rp.Aspects({"noise": ["noise", "loud"], "parking": ["parking"]}).fit(reviews)
    >>> model.aspects()["complaint_clear"].to_dict()
    {'noise': True, 'parking': False}
    """

    fit_columns: ClassVar[tuple[str, ...]] = ("text",)

    seeds: Mapping[str, Sequence[str]] | None = None
    _: KW_ONLY
    discover: bool = False
    max_aspects: int = 30
    encoder: str | None = None
    language: str = "en"
    prior_domains: Sequence[str] = PRIOR_DOMAINS
    scale: Scale | None = None
    random_state: int | None = 0

    def fit(self, X: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        """Learn the aspects, the sentiment weights and the effects.

        Parameters
        ----------
        X
            Reviews with `text`, and optionally `rating` and `item`. Without ratings, the effects are NaN.
        y
            Ratings to use in place of the `rating` column.

        Returns
        -------
        Aspects
            The fitted model.
        """
        self.fit_read(X, y)
        return self

    def fit_read(self, X: pd.DataFrame, y: ArrayLike | None = None) -> AspectPredictions:
        """Fit, and return `transform(X)` and `mentions(X)` without processing the texts again.

        Parameters
        ----------
        X, y
            As in `fit`.

        Returns
        -------
        AspectPredictions
            The tables `sentiments` and `mentions`, and `counted`, a mask of the reviews with words.
            If the table has ratings, only the rated reviews are counted.
        """
        self._validate_params()
        self._check_texts(X)
        model = copy(self)  # so that a failed fit leaves an earlier one intact
        with limit_blas_threads():
            predictions = model._fit(X, self._get_oriented_ratings(X, y))
        self.__dict__ = model.__dict__
        return predictions

    def _fit(self, X: pd.DataFrame, ratings: np.ndarray) -> AspectPredictions:
        self.prior_ = self._fit_prior(X["text"])
        encoder = load_encoder(self.encoder) if self.encoder else None
        self.encoder_identity_ = (encoder.source, encoder.digest) if encoder else None
        clause_texts, phrases = split_phrases(X["text"], self.language, self.prior_, encoder)
        sample = select_training_sample(phrases, ratings, requires_ratings=self.prior_ is None)
        self.embedding_mean_ = phrases.vectors.mean(axis=0, dtype=float)
        phrases = phrases._replace(vectors=phrases.vectors - self.embedding_mean_)
        reviews = pd.DataFrame({"rating": ratings, "item": encode_items(X)})

        scores = self._fit_polarity(phrases, sample)
        self._fit_aspects(phrases, scores, reviews["item"].iloc[sample.discovery_rows])
        phrase_terms = mark_terms(self.clusters_["vectorizer"], phrases.tokens)
        mentions = self._find_mentions(phrases, phrase_terms)
        has_term = phrase_terms.getnnz(axis=1) > 0
        training = collect_training_mentions(phrases, scores, mentions, has_term, reviews[sample.is_counted])
        self.training_mentions_: TrainingMentions | None = training
        self.effects_ = summarize_mentions(training, self._build_aspect_matrix(), self.signal_)
        sentiment_table, mention_table = self._build_tables(X, clause_texts, phrases, mentions, scores)
        return AspectPredictions(sentiment_table, mention_table, sample.is_counted)

    def _check_texts(self, X: pd.DataFrame) -> None:
        self._check_columns(X, self.fit_columns)
        if isinstance(X["text"].array, TokenArray):
            raise ValueError("Aspects requires the text as written, not tokenized.")

    def _get_oriented_ratings(self, X: pd.DataFrame, y: ArrayLike | None) -> np.ndarray:
        """Return the ratings, in which higher is better, or NaN if there are none."""
        if y is None and "rating" not in X:
            return np.full(len(X), np.nan)
        ratings = self._get_ratings(X, y)
        return (reverse_ratings(ratings, self.scale)[0] if self.scale else ratings).to_numpy()

    def _fit_prior(self, texts: pd.Series) -> Prior | None:
        if not set(self.prior_domains) <= set(PRIOR_DOMAINS):
            raise ValueError(f"`prior_domains` must be among {PRIOR_DOMAINS}; got {self.prior_domains!r}.")
        if not self.prior_domains or "en" not in parse_language_codes(self.language):
            return None
        prior = load_prior(self.prior_domains)
        prior["pair_word_ids"], prior["pair_weights"] = fit_pair_weights(texts, prior["words"])
        return prior

    def _fit_polarity(self, phrases: Phrases, sample: TrainingSample) -> np.ndarray:
        """Adapt the prior to the sample's ratings, and return the score of each of `phrases`."""
        rows = np.isin(phrases.review_indices, sample.rows)
        sample_phrases = phrases.select_rows(rows)
        self.adaptation_ = adaptation.fit_adaptation(sample_phrases, sample.ratings, self.language)
        scores = adaptation.score_phrases(phrases, self.adaptation_)
        review_scores = sentiment.pool_review_scores(scores[rows], sample_phrases.review_indices)
        self.agreement_ = agreement.measure_agreement(review_scores, sample.ratings)
        is_adapted = bool(self.adaptation_["term_weights"].any())
        self.signal_ = is_adapted or agreement.is_significant(self.agreement_, len(sample.ratings))
        agreement.check_ratings(review_scores, sample.ratings, self.signal_)
        return scores

    def _fit_aspects(self, phrases: Phrases, scores: np.ndarray, items: pd.Series) -> None:
        """Cluster, select and name the aspects of the reviews whose row numbers index `items`."""
        rows = np.isin(phrases.review_indices, items.index)
        phrases = phrases.select_rows(rows)
        seed_terms = discovery.lemmatize_seeds(self.seeds, phrases.tokens.corpus.lemmas, self.language)
        should_discover = self.discover or not self.seeds
        self.clusters_ = discovery.fit_term_clusters(
            phrases, scores[rows], pd.factorize(items)[0], seed_terms, should_discover, self.prior_
        )
        selection = discovery.select_aspects(
            phrases, scores[rows], self.clusters_, list(seed_terms), self.max_aspects, self.prior_
        )
        self.selected_clusters_ = np.array(list(selection), int)
        self.cluster_names_ = [labels.name for labels in selection.values()]
        self.words_ = merge_words((labels.name, labels.words) for labels in selection.values())
        self.praise_names_ = {labels.name: labels.praise_name for labels in selection.values()}

    def _find_mentions(self, phrases: Phrases, phrase_terms: sparse.csr_matrix) -> sparse.csr_matrix:
        """Return phrases by selected clusters. The other clusters still compete for the phrases."""
        return discovery.find_cluster_mentions(phrases, phrase_terms, self.clusters_)[
            :, self.selected_clusters_
        ]

    def _build_aspect_matrix(self) -> sparse.csr_matrix:
        """Return a mask of the selected clusters by aspects. Merged clusters share an aspect."""
        aspect_indices = pd.Index(self.words_).get_indexer(self.cluster_names_)
        return build_group_matrix(aspect_indices).T.tocsr()

    def _build_tables(
        self,
        X: pd.DataFrame,
        clause_texts: pd.Series,
        phrases: Phrases,
        mentions: sparse.csr_matrix,
        scores: np.ndarray,
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the tables of `transform` and `mentions`, from the mentions of the selected clusters."""
        mentions = (mentions @ self._build_aspect_matrix()).sorted_indices()
        names = pd.Index(self.words_, name="aspect", dtype="str")
        sentiments = sentiment.aggregate_by_review(mentions, scores, phrases.review_indices, len(X))
        sentiment_table = pd.DataFrame(sentiments, X.index, names)[self.aspects().index]
        return sentiment_table, build_mention_table(clause_texts, phrases, scores, mentions, X.index, names)

    def _score_phrases(self, X: pd.DataFrame) -> tuple[pd.Series, Phrases, np.ndarray]:
        """Return the clauses' texts, the phrases and their polarity scores."""
        check_is_fitted(self, "effects_")
        self._check_texts(X)
        encoder = reload_encoder(*self.encoder_identity_) if self.encoder_identity_ else None
        clause_texts, phrases = split_phrases(X["text"], self.language, self.prior_, encoder)
        phrases = phrases._replace(vectors=phrases.vectors - self.embedding_mean_)
        return clause_texts, phrases, adaptation.score_phrases(phrases, self.adaptation_)

    def _predict_tables(self, X: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        clause_texts, phrases, scores = self._score_phrases(X)
        phrase_terms = mark_terms(self.clusters_["vectorizer"], phrases.tokens)
        return self._build_tables(
            X, clause_texts, phrases, self._find_mentions(phrases, phrase_terms), scores
        )

    def aspects(self) -> pd.DataFrame:
        """Return each aspect's words, frequency and effects, the costliest first.

        An effect is in the rating's unit, against a review that does not mention the aspect, controlling for
        the other aspects. An imprecise effect is shrunk toward the other aspects' mean, within its interval.

        Returns
        -------
        DataFrame
            A row for each aspect. `complaints` and `praise` are proportions of the counted reviews.
            Each has an effect, a 95% interval, and a flag `_clear` if it is significant after Bonferroni's
            correction for the whole table. `stars_lost` and `stars_earned` are the proportion times the
            effect: the change in the mean rating. `praise_name` names the aspect as its praise does. Without
            effects, the aspect with most complaints is first.
        """
        check_is_fitted(self, "effects_")
        names = pd.Index(self.words_, name="aspect", dtype="str")
        table = pd.DataFrame({"words": [list(w) for w in self.words_.values()]} | self.effects_, names)
        if self.praise_names_:
            table["praise_name"] = names.map(self.praise_names_)
        sort_columns = ["stars_lost", "complaints"] if self.prior_ else ["stars_lost"]
        return table.sort_values(sort_columns, ascending=False, kind="stable")

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return each review's sentiment about each aspect.

        Parameters
        ----------
        X
            Reviews with `text`.

        Returns
        -------
        DataFrame
            Reviews by aspects: the sentiment from −1 to 1, or NaN where the aspect is not mentioned.
        """
        return self._predict_tables(X)[0]

    def mentions(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return the clauses that mention each aspect.

        Parameters
        ----------
        X
            Reviews with `text`.

        Returns
        -------
        DataFrame
            A row for each clause and aspect: `review` (its index label), `aspect`, `sentiment` and `quote`.
        """
        return self._predict_tables(X)[1]

    def predict_polarity(self, X: pd.DataFrame) -> pd.Series:
        """Return the sentiment of each whole text, whatever it is about.

        Parameters
        ----------
        X
            Reviews, or single sentences, with `text`.

        Returns
        -------
        Series
            The sentiment of each row, from −1 to 1.
        """
        _, phrases, scores = self._score_phrases(X)
        return pd.Series(
            sentiment.convert_to_sentiment(np.bincount(phrases.review_indices, scores, len(X))), X.index
        )

    def relabel_aspects(self, new_names: Mapping[str, str | None]) -> Self:
        """Rename, merge and drop aspects, in place.

        Parameters
        ----------
        new_names
            A new name for each aspect to change, or None to drop it. Aspects that end with the same name are
            merged, and all effects are then estimated again.

        Returns
        -------
        Aspects
            This model.
        """
        check_is_fitted(self, "effects_")
        names = resolve_new_names(list(self.words_), new_names)
        has_merge = len(set(names.values())) < len(names)
        if has_merge and self.training_mentions_ is None:
            raise ValueError(
                "Merging aspects requires a model fitted with version 0.3 or later. Fit it again."
            )
        is_kept_aspect = np.array([name in names for name in self.words_], bool)
        is_kept_cluster = np.array([name in names for name in self.cluster_names_], bool)
        self.selected_clusters_ = self.selected_clusters_[is_kept_cluster]
        self.cluster_names_ = [names[name] for name in self.cluster_names_ if name in names]
        self.words_ = merge_words((new_name, self.words_[name]) for name, new_name in names.items())
        self.praise_names_ = {
            names[name]: new_names.get(name) or praise_name
            for name, praise_name in self.praise_names_.items()
            if name in names
        }
        self.effects_ = {column: values[is_kept_aspect] for column, values in self.effects_.items()}
        if self.training_mentions_:
            self.training_mentions_["mentions"] = self.training_mentions_["mentions"][:, is_kept_cluster]
            if has_merge:
                self.effects_ = summarize_mentions(
                    self.training_mentions_, self._build_aspect_matrix(), self.signal_
                )
        return self
