import numpy as np
import pytest

from replicate.data.identifiers import encode_id_column
from replicate.models.ranking import edge_weights
from replicate.models.ranking.interactions import build_interactions
from replicate.models.ranking.meta_paths import build_meta_paths


def test_rate_loss_sample_estimates_the_sum_over_all_items(train):
    interactions = build_interactions(
        train, encode_id_column(train, "user"), encode_id_column(train, "item"), (1, 5)
    )
    history = interactions.build_matrix()
    is_new_item = interactions.sum_by_item() == 0
    rng = np.random.default_rng(0)
    users, items = rng.integers(interactions.shape[0], size=(2, 60))

    intensities = 0
    coefficient_vectors = []
    path_samples = []
    for name, meta_path in build_meta_paths(interactions, None).items():
        coefficients = edge_weights.PRIOR[name]
        user_edges = edge_weights.compute_edge_weights(meta_path.first, coefficients)
        item_edges = edge_weights.compute_item_edge_weights(meta_path, coefficients, 1000, is_new_item)
        intensities += (user_edges @ item_edges).toarray()[users]
        feature_names, paths = edge_weights.find_paths(meta_path, users, items, history, 100_000, rng)
        coefficient_vectors.append(np.array([coefficients.get(feature, 0.0) for feature in feature_names]))
        path_samples.append(paths)

    log_intensity_sum = np.log(intensities[np.arange(len(users)), items] + 1e-30).sum()
    expected_total = intensities[history[users].toarray() == 0].sum()
    loss = edge_weights.rate_loss(coefficient_vectors, path_samples)
    assert loss + log_intensity_sum == pytest.approx(expected_total, rel=0.01)
