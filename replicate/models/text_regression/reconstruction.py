"""The reconstruction term ½‖X − WH‖² of the NMF objectives, for a sparse X."""

from typing import NamedTuple

import autograd.numpy as anp
import numpy as np
from autograd.extend import defvjp, primitive
from autograd.tracer import getval, isbox
from scipy import sparse

from replicate.numerics.sparse import RowBlocks, multiply_sparse

GRAM_JITTER = 1e-6  # added to the diagonal of HHᵀ, which is singular if a topic is zero or two are equal


class TopicWeightProducts(NamedTuple):
    """W with WᵀW and WᵀX, from which the reconstruction term for any H needs no pass over X."""

    W: np.ndarray
    WtW: np.ndarray
    WtX: np.ndarray

    def scale_topics(self, scales: np.ndarray) -> "TopicWeightProducts":
        """Return the products for W with each column multiplied by its entry of `scales`."""
        return TopicWeightProducts(
            self.W * scales, self.WtW * np.outer(scales, scales), self.WtX * scales[:, None]
        )


class DocumentTermMatrix:
    """The TF-IDF matrix X, with a cache of the products XHᵀ and WᵀW for the latest factors.

    These products dominate the cost of an objective, and a fit evaluates the objective several times for each
    factor. The cache compares by identity, so a factor must not be modified in place after it is passed.
    A search over H sets `weight_products`, which `reconstruction_loss` then uses for that W.
    """

    def __init__(self, matrix: sparse.csr_matrix) -> None:
        self.blocks = RowBlocks(matrix)
        self.squared_norm = self.blocks.squared_norm
        self.weight_products: TopicWeightProducts | None = None
        self._W = self._WtW = np.empty(0)
        self._H = self._XHt = np.empty(0)
        self._traced_H = self._traced_XHt = np.empty(0)

    def compute_weight_gram(self, W: np.ndarray) -> np.ndarray:
        """Return WᵀW for a plain array W."""
        if W is not self._W:
            self._W = W
            self._WtW = W.T @ W
        return self._WtW

    def compute_weight_products(self, W: np.ndarray) -> TopicWeightProducts:
        """Return WᵀW and WᵀX for a plain array W."""
        return TopicWeightProducts(W, self.compute_weight_gram(W), self.blocks.multiply_transposed(W).T)

    def multiply_topics(self, H: np.ndarray) -> np.ndarray:
        """Return XHᵀ, of shape (documents, topics). Autograd can differentiate it with respect to H."""
        if getval(H) is not self._H:
            self._H = getval(H)
            self._XHt = multiply_sparse(self.blocks, self._H.T)
        if not isbox(H):
            return self._XHt
        # All uses of a traced H share one graph node, so that the backward pass multiplies by Xᵀ once.
        if H is not self._traced_H:
            self._traced_H = H
            self._traced_XHt = _trace_product(H, self.blocks, self._XHt)
        return self._traced_XHt


@primitive
def _trace_product(H: np.ndarray, X: RowBlocks, product: np.ndarray) -> np.ndarray:
    """Return the precomputed `product` = XHᵀ, which autograd records as a function of H."""
    return product


defvjp(_trace_product, lambda _, H, X, product: lambda gradient: X.multiply_transposed(gradient).T)


def compute_gram_matrix(H: np.ndarray, jitter: float = GRAM_JITTER) -> np.ndarray:
    """Return HHᵀ + jitter × I."""
    return anp.dot(H, H.T) + jitter * np.eye(len(H))


def reconstruction_loss(X: DocumentTermMatrix, W: np.ndarray, H: np.ndarray, jitter: float = 0.0) -> float:
    """½‖X − WH‖² + ½ jitter ‖W‖², expanded so that the dense matrix WH is never formed."""
    HHt = compute_gram_matrix(H, jitter)
    products = X.weight_products
    if products is not None and products.W is W:
        return X.squared_norm / 2 + anp.sum(products.WtW * HHt) / 2 - anp.sum(products.WtX * H)
    XHt = X.multiply_topics(H)
    return X.squared_norm / 2 + _compute_factor_terms(W, XHt, HHt, X.compute_weight_gram(getval(W)))


@primitive
def _compute_factor_terms(W: np.ndarray, XHt: np.ndarray, HHt: np.ndarray, WtW: np.ndarray) -> float:
    """Return ½⟨WᵀW, HHᵀ⟩ − ⟨W, XHᵀ⟩. As a primitive, it avoids several temporary arrays of the size of W."""
    return float(np.vdot(WtW, HHt) / 2 - np.vdot(W, XHt))


defvjp(
    _compute_factor_terms,
    lambda _, W, XHt, HHt, WtW: lambda gradient: gradient * (W @ HHt - XHt),
    lambda _, W, XHt, HHt, WtW: lambda gradient: -gradient * W,
    lambda _, W, XHt, HHt, WtW: lambda gradient: gradient / 2 * WtW,
)
