import numpy as np
import pytest

import replicate as rp


@pytest.mark.parametrize("simulator", [rp.simulate, rp.simulate_aspects])
def test_simulated_text_has_ground_truth_vocabulary(simulator):
    reviews, truth = simulator()
    assert set(rp.ReviewVectorizer().fit(reviews).words_) == set(truth.topics.columns)


@pytest.mark.parametrize("simulator", [rp.simulate, rp.simulate_aspects])
def test_simulated_ratings_correlate_with_expected_ratings(simulator):
    reviews, truth = simulator()
    assert np.corrcoef(reviews["rating"], truth.expected)[0, 1] > 0.75


@pytest.mark.parametrize(
    ("parameter", "value"), [("n_topics", 1), ("n_topics", 9), ("ratings_per_item", 301)]
)
def test_simulate_error_names_parameter_and_value(parameter, value):
    with pytest.raises(ValueError, match=f"{parameter} must .* got {value}"):
        rp.simulate(**{parameter: value})
