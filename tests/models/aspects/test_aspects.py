"""Aspects, against planted truth and plain references."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import replicate as rp
from replicate.study.aspects import evaluate_simulation


@pytest.fixture(scope="module")
def hotels():
    return rp.simulate_hotels(800)[0]


@pytest.fixture(scope="module")
def model(hotels):
    return rp.Aspects().fit(hotels)


def find_aspect(model, word):
    """The one aspect that has this among its first words."""
    (name,) = [name for name, words in model.aspects()["words"].items() if word in words[:8]]
    return name


def test_aspects_recovers_ground_truth_with_covering_intervals():
    runs = pd.concat(map(evaluate_simulation, range(12)), keys=range(12))
    assert runs["found"].groupby(level=0).all().sum() >= 11
    assert runs["covers"].mean() >= 0.85


def test_aspects_flags_only_true_problems(model):
    table = model.aspects()
    assert set(table.index[table["complaint_clear"]]) == {
        find_aspect(model, w) for w in ("noise", "carpet", "staff")
    }
    assert table["stars_lost"].dropna().is_monotonic_decreasing
    assert not {"terrible", "great", "recommend", "day"} & set(table["words"].explode())


def test_mentions_returns_clause_and_polarity(model):
    new = pd.DataFrame(
        {"text": ["The breakfast was tasty but the carpet was filthy.", "", "Hm."]}, list("abc")
    )
    mentions, sentiments = model.mentions(new), model.transform(new)
    assert mentions[["review", "aspect", "quote"]].to_numpy().tolist() == [
        ["a", find_aspect(model, "breakfast"), "The breakfast was tasty"],
        ["a", find_aspect(model, "carpet"), "but the carpet was filthy."],
    ]
    assert np.sign(mentions["sentiment"]).tolist() == [1, -1]
    np.testing.assert_allclose(sentiments.loc["a", mentions["aspect"]], mentions["sentiment"])
    assert sentiments.count(axis=1).tolist() == [2, 0, 0]
    assert model.mentions(new[1:2]).empty and model.transform(new[:0]).shape == (0, sentiments.shape[1])


def test_transform_scores_training_review_out_of_fold(hotels):
    """A word that only one review has, with the worst rating, must have no weight for that review."""
    table = hotels.copy()
    table.loc[0, ["text", "rating"]] = "Zebra.", 1.0
    model = rp.Aspects({"zebra": ["zebra"]}, prior_domains=()).fit(table)
    assert model.transform(table[:1]).iloc[0, 0] == 0
    others = pd.DataFrame({"text": [f"Zebra {number}." for number in range(9)]})
    assert model.transform(others)["zebra"].mean() < 0


@pytest.mark.parametrize("copies", [1, 4])
def test_aspects_gives_no_effects_for_shuffled_ratings(hotels, copies):
    for seed in range(5):
        table = hotels[:200].assign(rating=np.random.default_rng(seed).permutation(hotels["rating"][:200]))
        with pytest.warns(UserWarning, match="no effect is given"):
            found = rp.Aspects().fit(pd.concat([table] * copies)).aspects()
        assert found.filter(regex="effect|low|high|stars").isna().all(axis=None)


def test_aspects_keeps_seeded_names(hotels):
    seeds = {"Sleep": ["noises", "LOUD"], "staff": []}
    assert set(rp.Aspects(seeds).fit(hotels).aspects().index) == set(seeds)
    both = rp.Aspects(seeds, discover=True).fit(hotels)
    assert find_aspect(both, "loud") == "Sleep" and find_aspect(both, "carpet") not in seeds
    with pytest.warns(UserWarning, match="seed word of 'pool'"):
        assert rp.Aspects({"pool": ["pool"]}).fit(hotels).aspects().loc["pool", "complaints"] == 0


def test_aspects_keeps_item_specific_problem_and_drops_proper_nouns(hotels):
    rng = np.random.default_rng(0)
    bitten = (hotels["item"] == "Hotel Oak") & (rng.random(len(hotels)) < 0.8)
    places = rng.choice(["We flew to Lisbon in march. ", "We flew to Porto in june. "], len(hotels))
    text = places + hotels["text"].mask(bitten, hotels["text"] + " Bedbugs bite.")
    model = rp.Aspects().fit(hotels.assign(text=text, rating=hotels["rating"].mask(bitten, 1)))
    assert model.aspects().loc[find_aspect(model, "bedbugs"), "complaint_clear"]
    assert not {"lisbon", "porto", "march", "june"} & set(model.aspects()["words"].explode())


def test_aspects_keeps_capitalized_german_nouns():
    rng = np.random.default_rng(0)
    loud, rude = rng.random((2, 300)) < 0.3
    text = (
        np.where(loud, "Die Straße war nachts laut. ", "")
        + np.where(rude, "Das Personal war unhöflich. ", "")
        + rng.choice([f"Wir hatten das Zimmer {n}." for n in range(300)], 300)
    )
    table = pd.DataFrame({"text": text, "rating": 5 - 2 * loud - rude - (rng.random(300) < 0.3)})
    found = rp.Aspects(language="de").fit(table).aspects()
    assert "straße" in found["words"].iloc[0] and "personal" in found["words"].iloc[1]
    np.testing.assert_allclose(found["complaint_effect"][:2], [-2, -1], atol=0.2)


def test_fit_read_matches_refitted_and_reloaded_models(model, hotels, tmp_path):
    before = hotels.copy()
    again = clone(model).fit(hotels[:300])
    reading = again.fit_read(hotels.drop(columns="rating"), hotels["rating"])
    model.save(tmp_path / "model")
    for other in (again, rp.load_model(tmp_path / "model")):
        pd.testing.assert_frame_equal(other.aspects(), model.aspects())
        pd.testing.assert_frame_equal(other.mentions(hotels), reading.mentions)
        pd.testing.assert_frame_equal(other.transform(hotels[::-3]), reading.sentiments[::-3])
    pd.testing.assert_frame_equal(hotels, before)


def test_fit_reports_insufficient_data(hotels):
    with pytest.raises(NotFittedError):
        rp.Aspects().transform(hotels)
    for table in (hotels[:20], hotels[:0], hotels.assign(text="")):
        with pytest.raises(ValueError, match="at least 30 distinct texts"):
            rp.Aspects().fit(table)
    with pytest.raises(ValueError, match="not tokenized"):
        rp.Aspects().fit(rp.tokenize(hotels))
    with pytest.warns(UserWarning, match="too few to trust"):
        rp.Aspects().fit(hotels[:120])


def test_aspects_is_empty_without_aspect_terms():
    texts = [f"{verdict} {n}" for n in range(150) for verdict in ("Great!", "Awful!")]
    model = rp.Aspects().fit(table := pd.DataFrame({"text": texts, "rating": [5, 1] * 150}))
    assert model.signal_ and model.aspects().empty and model.mentions(table).empty


def test_aspects_separates_adjacent_problems():
    rng = np.random.default_rng(0)
    ways = [
        ["There were bedbugs in the mattress.", "Bedbugs bit us.", "Insects bit us on the mattress."],
        ["The internet kept dropping.", "The internet signal was slow.", "A weak signal, slow and dropping."],
        [
            "The garage hid a parking fee.",
            "The valet scratched our car in the garage.",
            "Parking fee per car.",
        ],
    ]
    has = rng.random((400, 3)) < 0.2
    texts = [
        " ".join([f"Lovely breakfast on day {n}.", *(rng.choice(ways[k]) for k in np.flatnonzero(row))])
        for n, row in enumerate(has)
    ]
    model = rp.Aspects().fit(pd.DataFrame({"text": texts, "rating": 5 - has.sum(axis=1)}))
    table = model.aspects().head(3)
    assert set(table.index) == {find_aspect(model, word) for word in ("bedbugs", "internet", "garage")}
    np.testing.assert_allclose(table["complaint_effect"], -1, atol=0.1)


def test_aspects_is_robust_to_one_very_long_text(model, hotels):
    vast = pd.DataFrame({"text": ["Noise, loud. " * 2000], "rating": 5.0})
    table = rp.Aspects().fit(pd.concat([hotels, vast])).aspects()
    np.testing.assert_allclose(table["stars_lost"][:3], model.aspects()["stars_lost"][:3], atol=0.02)


def test_fit_is_independent_of_seed_and_row_order(model, hotels):
    for other in (rp.Aspects(random_state=3).fit(hotels), rp.Aspects().fit(hotels[::-1])):
        pd.testing.assert_frame_equal(other.aspects().head(3), model.aspects().head(3), atol=0.01)


@pytest.mark.parametrize("rating", [None, np.nan, 4.0])
def test_fit_without_varying_ratings_gives_shares_and_no_effects(hotels, rating):
    table = hotels[["text"]] if rating is None else hotels.assign(rating=rating)
    model = rp.Aspects().fit(table)
    aspects = model.aspects()
    expected_share = hotels["text"].str.contains("rude|unhelpful|dismissive|surly").mean()
    assert aspects.loc[find_aspect(model, "staff"), "complaints"] == pytest.approx(expected_share, abs=0.04)
    assert aspects["complaints"].is_monotonic_decreasing
    assert aspects["complaint_effect"].isna().all()


def test_fit_without_ratings_requires_english(hotels):
    with pytest.raises(ValueError, match="Without the English prior"):
        rp.Aspects(language="de").fit(hotels[["text"]])


def test_fit_rejects_unknown_prior_domain(hotels):
    with pytest.raises(ValueError, match=r"`prior_domains`.*'cars'"):
        rp.Aspects(prior_domains=["cars"]).fit(hotels)


def test_fit_rejects_reversed_scale_until_it_is_stated(model, hotels, tmp_path):
    reversed_hotels = hotels.assign(rating=6 - hotels["rating"])
    with pytest.raises(ValueError, match=r"reversed.*`scale`.*5 and 1"):
        rp.Aspects().fit(reversed_hotels)
    pd.testing.assert_frame_equal(rp.Aspects(scale=(5, 1)).fit(reversed_hotels).aspects(), model.aspects())
    reversed_hotels.to_csv(tmp_path / "reviews.csv", index=False)
    reviews = rp.read_reviews(tmp_path / "reviews.csv", scale=(5, 1))
    assert reviews["rating"].tolist() == hotels["rating"].tolist()
    assert reviews.attrs["scale"] == (1, 5)


def test_relabel_aspects_renames_and_drops_without_changing_effects(model, hotels):
    noise = find_aspect(model, "noise")
    staff = find_aspect(model, "staff")
    relabeled = deepcopy(model).relabel_aspects({noise: "Sleep", staff: None})
    expected = model.aspects().drop(index=staff).rename(index={noise: "Sleep"})
    expected.loc["Sleep", "praise_name"] = "Sleep"
    pd.testing.assert_frame_equal(relabeled.aspects(), expected)
    expected_sentiments = model.transform(hotels).drop(columns=staff).rename(columns={noise: "Sleep"})
    pd.testing.assert_frame_equal(relabeled.transform(hotels), expected_sentiments)


def test_relabel_aspects_merge_estimates_effects_again(hotels, tmp_path):
    seeds = {
        "noise": ["noise", "music", "street"],
        "dirt": ["carpet", "shower"],
        "staff": ["staff", "porter"],
    }
    rp.Aspects(seeds).fit(hotels).save(tmp_path / "model")
    merged = rp.load_model(tmp_path / "model").relabel_aspects({"noise": "room", "dirt": "room"})
    sentiments = merged.transform(hotels)
    aspects = merged.aspects()
    assert set(aspects.index) == {"room", "staff"}
    np.testing.assert_allclose(aspects["complaints"], (sentiments < -0.2).mean())
    assert {"noise", "carpet"} <= set(aspects.loc["room", "words"])
    assert aspects.loc["room", "complaint_effect"] == pytest.approx(-1.2, abs=0.25)


@pytest.mark.parametrize(
    ("new_names", "message"), [({"pool": "x"}, "no aspect 'pool'"), ({"noise": ""}, "non-empty")]
)
def test_relabel_aspects_rejects_invalid_names_and_changes_nothing(hotels, new_names, message):
    model = rp.Aspects({"noise": ["noise"]}).fit(hotels)
    with pytest.raises(ValueError, match=message):
        model.relabel_aspects(new_names)
    assert model.aspects().index.tolist() == ["noise"]


def test_fit_failure_leaves_earlier_fit_intact(model, hotels):
    refitted = deepcopy(model)
    with pytest.raises(ValueError, match="reversed"):
        refitted.fit(hotels[:300], 6 - hotels["rating"][:300])
    pd.testing.assert_frame_equal(refitted.transform(hotels), model.transform(hotels))
