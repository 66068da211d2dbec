import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from replicate.text.tfidf import apply_sublinear_tfidf


def test_apply_sublinear_tfidf_matches_scikit_learn():
    counts = sparse.csr_matrix(np.random.default_rng(0).poisson(0.8, (20, 9)))
    reference = TfidfTransformer(sublinear_tf=True, norm=None).fit(counts)
    expected = reference.transform(counts).toarray()
    apply_sublinear_tfidf(counts, reference.idf_)
    np.testing.assert_allclose(counts.toarray(), expected)
