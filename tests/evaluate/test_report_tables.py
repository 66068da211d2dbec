import numpy as np
import pandas as pd
import pytest

import replicate as rp
from replicate.evaluate.report_tables import compute_report_tables, measure_rating_errors


def test_measure_rating_errors_recovers_noise_of_simulation():
    rng = np.random.default_rng(0)
    sentiments = pd.DataFrame(rng.uniform(-1, 1, (5000, 2))).where(rng.random((5000, 2)) < 0.5)
    ratings = 3 + sentiments.sum(axis=1) + rng.normal(0, 0.5, 5000)
    assert measure_rating_errors(sentiments, ratings) == pytest.approx((0.5, ratings.std()), rel=0.03)


def test_compute_report_tables_accounts_for_every_row():
    reviews, _ = rp.simulate_hotels(300)
    reviews.loc[:4, "rating"] = np.nan
    reviews.loc[10:16, "text"] = ""
    row_counts = compute_report_tables(pd.concat([reviews, reviews.tail(1)])).row_counts
    assert list(row_counts.values()) == [301, 1, 5, 7, 288]
