"""Baselines for JBNMF, on the same TF-IDF features as the other text regression models."""

from dataclasses import dataclass, field

from scipy import sparse

from replicate.models.text_regression.binomial_ridge import BinomialRidge
from replicate.models.text_regression.jbnmf import JBNMF, update_beta
from replicate.models.text_regression.nmf import fit_nmf, infer_topic_weights
from replicate.models.text_regression.reconstruction import DocumentTermMatrix
from replicate.models.text_regression.regression import Targets, initialize_coefficients

MAX_NMF_ITERATIONS = 200  # scikit-learn's default


@dataclass(eq=False, repr=False)
class WordRidge(BinomialRidge):
    """Ridge regression on words, the JBNMF paper's baseline: `BinomialRidge` with a continuous response.

    As ρ approaches 0, it becomes ordinary least squares.

    Parameters
    ----------
    rho
        ρ, the ridge penalty. None selects it on held-out rows, and then refits on all rows.
    max_words
        The maximum vocabulary size, as in `JBNMF`.
    language
        The language of the texts, as in `ReviewVectorizer`.
    scale
        The lowest and the highest target, to which predictions are clipped. None uses the observed range.
    random_state
        The random seed of the validation folds.

    Examples
    --------
    >>> import pandas as pd
    >>> import replicate as rp
    >>> reviews = pd.DataFrame({"text": ["great", "awful"] * 10, "rating": [5, 1] * 10})
    >>> rp.WordRidge(rho=10).fit(reviews).predict(["great", "awful"]).round(1)
    array([4., 2.])
    """

    response: str = field(default="continuous", init=False)


class NMFRegression(JBNMF):
    """Unsupervised NMF, run to scikit-learn's default tolerance, followed by a regression on its topics.

    It has no joint iterations, so it ignores `refit` and `max_rounds`, and has no `loss_history_`.
    """

    def _learn(self, X: sparse.csr_matrix, targets: Targets) -> None:
        init = "nndsvda" if self.init == "svd" else "random"
        H = fit_nmf(X, self.n_topics, init, MAX_NMF_ITERATIONS, self.random_state)
        matrix = DocumentTermMatrix(X)
        w = {"W": infer_topic_weights(matrix, H), "H": H} | initialize_coefficients(self.n_topics)
        self._store_parameters(update_beta(self.compute_loss, w, matrix, targets, self.alpha))
