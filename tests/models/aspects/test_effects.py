"""The regression of ratings on aspects, against closed forms and simulations."""

import numpy as np

from replicate.models.aspects.effects import RatedReviews, estimate_effects, shrink_effects


def test_estimate_effects_matches_least_squares_with_or_without_duplicates():
    rng = np.random.default_rng(0)
    sentiments = rng.choice([-1, 0, 1, np.nan], (400, 1))
    ratings, rows = 3 + np.nan_to_num(sentiments[:, 0]) + rng.normal(size=400), np.arange(400)
    once = estimate_effects(sentiments, RatedReviews(ratings, 0 * ratings, rows, rows))
    bad, silent = ratings[sentiments[:, 0] == -1], ratings[np.isnan(sentiments[:, 0])]
    np.testing.assert_allclose(once["complaint_effect"], bad.mean() - silent.mean(), atol=1e-5)
    half = 1.96 * np.sqrt(bad.var() / len(bad) + silent.var() / len(silent))
    np.testing.assert_allclose(once["complaint_high"] - once["complaint_effect"], half, rtol=0.1)
    again = rows.repeat(4)
    copied = estimate_effects(
        sentiments[again], RatedReviews(ratings[again], 0 * again, np.arange(1600), again)
    )
    np.testing.assert_allclose(copied["complaint_high"], once["complaint_high"], atol=0.03)


def test_estimate_effects_intervals_cover_under_item_coneffectsing():
    covered, items = 0, np.arange(600) % 12
    for rng in map(np.random.default_rng, range(100)):
        sentiments = np.where(rng.random(600) < rng.uniform(0.05, 0.8, 12)[items], -1, np.nan)[:, None]
        ratings = rng.normal(size=12)[items] + np.nan_to_num(sentiments[:, 0]) + rng.normal(size=600)
        effects = estimate_effects(sentiments, RatedReviews(ratings, 0 * ratings, items, np.arange(600)))
        covered += effects["complaint_low"][0] < -1 < effects["complaint_high"][0]
    assert 92 <= covered < 100


def test_estimate_effects_corrects_attenuation_by_misclassified_complaints():
    rng = np.random.default_rng(0)
    rows = np.arange(20_000)
    sentiments = np.where(rng.random(len(rows)) < 0.4, -rng.uniform(0.2, 0.45, len(rows)), np.nan)
    is_true_complaint = rng.random(len(rows)) < np.interp(-sentiments, [0.2, 0.35], [0.3, 1])
    ratings = 4 - is_true_complaint + rng.normal(0, 0.5, len(rows))
    naive_effect = ratings[sentiments < 0].mean() - ratings[np.isnan(sentiments)].mean()
    effects = estimate_effects(sentiments[:, None], RatedReviews(ratings, 0 * ratings, rows, rows))
    assert naive_effect > -0.82
    np.testing.assert_allclose(effects["complaint_effect"], -1, atol=0.06)


def test_shrink_effects_lowers_squared_error_and_keeps_precise_effects():
    rng = np.random.default_rng(0)
    true_effects = rng.normal(-0.7, 0.2, 200)
    errors = np.tile([0.01, 0.3], 100)
    estimates = true_effects + errors * rng.normal(size=200)
    shrunken = shrink_effects(np.append(estimates, np.nan), np.append(1.96 * errors, np.nan))
    assert np.isnan(shrunken[-1])
    np.testing.assert_allclose(shrunken[:-1:2], estimates[::2], atol=0.005)
    assert np.mean((shrunken[:-1] - true_effects) ** 2) < 0.5 * np.mean((estimates - true_effects) ** 2)
