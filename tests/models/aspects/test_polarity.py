"""Polarity and clauses: what the words say must not depend on how one table's ratings fall."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import replicate as rp
from replicate.models.aspects import prior
from replicate.text.surface_words import split_surface_words

FILLERS = [
    "The screen is bright.",
    "The speaker sounds great.",
    "Delivery was fast.",
    "The case feels solid.",
    "I use it every day.",
    "The screen is sharp.",
]
BATTERY_COMPLAINTS = ["The battery died quickly.", "The battery drains too fast.", "Terrible battery life."]
MANUAL_COMPLAINTS = ["The manual is confusing.", "The manual was useless.", "I could not follow the manual."]


def build_reviews(sentences, has_sentence, ratings):
    """Return distinct reviews with two fillers each, and one of `sentences` where `has_sentence`."""
    rng = np.random.default_rng(1)
    texts = [
        " ".join([f"Order {row}.", *rng.choice(FILLERS, 2, replace=False), rng.choice(sentences) * has])
        for row, has in enumerate(has_sentence.tolist())
    ]
    return pd.DataFrame({"text": texts, "rating": np.asarray(ratings, float)})


def get_aspect(model, word):
    """Return the row of the one aspect that has `word` among its top words."""
    aspects = model.aspects()
    (name,) = [name for name, words in aspects["words"].items() if word in words]
    return aspects.loc[name]


@pytest.fixture(scope="module")
def hotels():
    return rp.simulate_hotels(1500)[0]


@pytest.fixture(scope="module")
def model(hotels):
    return rp.Aspects().fit(hotels)


@pytest.mark.parametrize(
    ("text", "is_complaint"),
    [
        ("The staff was not rude.", False),
        ("The staff was not helpful.", True),
        ("The staff wasn ' t helpful.", True),
        ("No problem with the charger.", False),
        ("delivery today 👍", False),
        ("price again 👎👎", True),
    ],
)
def test_predict_polarity_reads_negation_and_emoji(model, text, is_complaint):
    assert (model.predict_polarity(pd.DataFrame({"text": [text]})).item() < -0.2) == is_complaint


def test_predict_polarity_reads_emoji_as_praise(model):
    assert model.predict_polarity(pd.DataFrame({"text": ["delivery today👍🏽"]})).item() > 0.2


@pytest.mark.parametrize(
    "text",
    [
        "The breakfast was great and the staff was outrageous.",
        "Great breakfast and rude staff.",
        "THE BREAKFAST WAS GREAT BUT THE STAFF WAS RUDE.",
        "the breakfast was great the staff was rude",
        "Great breakfast Rude staff",
    ],
)
def test_mentions_separates_two_opinions(model, text):
    mentions = model.mentions(pd.DataFrame({"text": [text]}))
    assert mentions["aspect"].tolist() == [get_aspect(model, word).name for word in ("breakfast", "staff")]
    assert np.sign(mentions["sentiment"].round(1)).tolist() == [1, -1]
    assert " ".join(mentions["quote"]) == text


def test_transform_gives_continuation_the_seeded_aspect(hotels):
    model = rp.Aspects({"parking": ["parking"]}).fit(hotels)
    mentions = model.mentions(pd.DataFrame({"text": ["There was parking but it was awful. It was awful."]}))
    assert mentions["quote"].tolist() == ["There was parking", "but it was awful."]


def test_fit_recovers_effects_without_punctuation(hotels):
    texts = hotels["text"].str.lower().str.replace("[.,;!]", "", regex=True)
    model = rp.Aspects().fit(hotels.assign(text=texts))
    aspects = [get_aspect(model, word) for word in ("loud", "dirty", "rude", "parking")]
    assert len({aspect.name for aspect in aspects}) == 4
    assert [aspect["complaint_clear"] for aspect in aspects] == [True, True, True, False]


def test_fit_finds_costly_problems_without_punctuation_articles_or_copulas(hotels):
    texts = hotels["text"].str.lower().str.replace(r"[.,;!]|\bthe |\bwas ", "", regex=True)
    model = rp.Aspects().fit(hotels.assign(text=texts))
    top_three = model.aspects().head(3)
    assert set(top_three.index) == {get_aspect(model, word).name for word in ("loud", "dirty", "rude")}
    assert top_three["complaint_clear"].all()


def test_fit_recovers_effects_from_fragments():
    rng = np.random.default_rng(0)
    fragments = [
        ["the bed sagged", "lumpy mattress", "bed uncomfortable", "mattress uncomfortable", "lumpy bed"],
        ["rude staff", "staff unhelpful", "rude receptionist", "unhelpful receptionist"],
        ["terrible traffic noise", "loud traffic", "noise unbearable", "loud noise"],
        ["awful parking", "parking cramped", "cramped garage", "garage overpriced"],
        ["great location", "lovely location", "location perfect"],
    ]
    has_fragment = rng.random((1500, 5)) < 0.35
    texts = [
        " ".join(rng.choice(fragments[k]) for k in rng.permutation(np.flatnonzero(row)))
        for row in has_fragment
    ]
    ratings = 4.5 - has_fragment[:, :3].sum(axis=1) + rng.normal(0, 0.4, 1500)
    model = rp.Aspects().fit(pd.DataFrame({"text": texts, "rating": ratings}))
    effects = [get_aspect(model, word)["complaint_effect"] for word in ("bed", "staff", "traffic", "parking")]
    np.testing.assert_allclose(effects, [-1, -1, -1, 0], atol=0.25)


def test_fit_finds_no_complaint_in_praise_by_unhappy_customers():
    rng = np.random.default_rng(0)
    has_complaint = rng.random(1200) < 0.3
    reviews = build_reviews(BATTERY_COMPLAINTS, has_complaint, 5 - 3 * has_complaint)
    has_praise = rng.random(1200) < np.where(has_complaint, 0.7, 0.05)
    praise = rng.choice([" The packaging is lovely.", " Nice packaging.", " The packaging was neat."], 1200)
    reviews["text"] += np.where(has_praise, praise, "")
    packaging = get_aspect(rp.Aspects().fit(reviews), "packaging")
    assert packaging["complaints"] == 0
    assert packaging["praise"] > 0.6 * has_praise.mean()


def test_fit_counts_complaints_that_have_no_effect():
    rng = np.random.default_rng(0)
    has_battery, has_manual = rng.random((2, 1200)) < 0.25
    reviews = build_reviews(BATTERY_COMPLAINTS, has_battery, 5 - 2 * has_battery - rng.integers(2, size=1200))
    reviews["text"] += " " + np.where(has_manual, rng.choice(MANUAL_COMPLAINTS, 1200), "")
    manual = get_aspect(rp.Aspects().fit(reviews), "manual")
    assert manual["complaints"] == pytest.approx(has_manual.mean(), rel=0.05)
    assert manual["complaint_low"] < 0 < manual["complaint_high"]


def test_fit_counts_complaints_under_skewed_ratings():
    rng = np.random.default_rng(0)
    has_complaint = rng.random(3000) < 0.1
    reviews = build_reviews(
        BATTERY_COMPLAINTS, has_complaint, 5 - 2 * has_complaint * (rng.random(3000) < 0.6)
    )
    other_mentions = rng.choice(
        [" The battery is included.", " The battery lasts well.", " It has a battery."], 3000
    )
    reviews["text"] += np.where(~has_complaint & (rng.random(3000) < 0.1), other_mentions, "")
    battery = get_aspect(rp.Aspects().fit(reviews), "battery")
    assert battery["complaints"] == pytest.approx(has_complaint.mean(), rel=0.05)


def test_fit_finds_no_praise_if_every_review_complains():
    rng = np.random.default_rng(0)
    complaints = [
        ["The app crashes on launch.", "It crashes and freezes.", "The app freezes constantly."],
        ["The login is broken.", "My password is rejected at login.", "The password reset is broken."],
        ["Bookmarks fail to sync.", "The sync fails.", "The sync loses my bookmarks."],
    ]
    kinds = rng.integers(3, size=600)
    texts = [f"Version {row}. {rng.choice(complaints[kind])}" for row, kind in enumerate(kinds)]
    ratings = np.round(np.array([1.2, 1.6, 2.8])[kinds] + rng.uniform(-0.6, 0.6, 600))
    model = rp.Aspects().fit(pd.DataFrame({"text": texts, "rating": ratings}))
    assert model.aspects()["praise"].max() == 0
    assert get_aspect(model, "sync")["complaints"] == pytest.approx(np.mean(kinds == 2), rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_fit_accepts_few_distinct_texts(seed):
    rng = np.random.default_rng(seed)
    subjects = rng.choice(["Battery", "Screen", "Delivery", "Price", "Support", "Sound"], 1800)
    verdict_indices = rng.integers(6, size=1800)
    verdicts = np.array([" is awful", " is bad", " is poor", " is good", " is great", " is lovely"])
    ratings = np.clip(np.round(2 + 2 * (verdict_indices > 2) + rng.normal(size=1800)), 1, 5)
    with pytest.warns(UserWarning, match="too few to trust"):
        model = rp.Aspects().fit(
            pd.DataFrame({"text": subjects + verdicts[verdict_indices], "rating": ratings})
        )
    assert get_aspect(model, "battery")["complaints"] == pytest.approx(1 / 12, abs=0.02)


def test_aspects_shows_only_written_words_and_no_consequences():
    rng = np.random.default_rng(0)
    sentences = [
        "This speaker stopped working.",
        "It stopped working and was never fixed.",
        "The f***ing thing stopped working.",
        "The f***ing thing was never fixed.",
    ]
    has_complaint = rng.random(800) < 0.3
    reviews = build_reviews(sentences, has_complaint, 5 - 3 * has_complaint)
    consequences = rng.choice([" I sent it back.", " I cancelled.", " I returned this speaker."], 800)
    reviews["text"] += np.where(has_complaint, consequences, "")
    aspects = rp.Aspects().fit(reviews).aspects()
    assert aspects.index[0] == "stopped working"
    shown_words = {*aspects["words"].explode(), *" ".join(aspects.index).split()}
    assert shown_words <= set(" ".join(reviews["text"]).lower().replace(".", "").split())
    assert not set(aspects["words"].explode()) & {"sent", "cancelled", "returned", "speaker"}


def test_aspects_never_names_a_complaint_after_negated_praise():
    rng = np.random.default_rng(0)
    has_complaint = rng.random(800) < 0.3
    sentences = ["The staff were not friendly.", "The staff were not helpful.", "Not friendly or helpful."]
    reviews = build_reviews(sentences, has_complaint, 5 - 2 * has_complaint)
    reviews["text"] += np.where(~has_complaint & (rng.random(800) < 0.5), " Friendly helpful staff.", "")
    staff = get_aspect(rp.Aspects().fit(reviews), "staff")
    assert "not " in staff.name
    assert "not " not in staff["praise_name"]


def test_score_texts_matches_a_loop_over_words():
    model = prior.load_prior(prior.PRIOR_DOMAINS)
    vocabulary = model["words"]
    words = ["i", "would", "not", "say", "qqqq", "good"]
    contexts = [prior.PLAIN] * 3 + [prior.NEGATED] * 3
    expected = 0.0
    previous_id = prior.PADDING_ID
    for word, context in zip(words, contexts, strict=True):
        word_id = vocabulary.get_loc(word) if word in vocabulary else prior.UNKNOWN_ID
        expected += model["polarity_weights"][context * len(vocabulary) + word_id]
        for index in np.flatnonzero(model["bigram_keys"] == previous_id * len(vocabulary) + word_id):
            expected += model["polarity_weights"][3 * len(vocabulary) + index]
        previous_id = word_id
    scores = prior.score_texts(pd.Series(["Not", "I would not say qqqq good!", ""]), model)
    np.testing.assert_allclose(scores[1:], [expected / np.sqrt(len(words)), 0], atol=1e-5)


def test_split_surface_words_locates_each_word():
    strings = pa.array(["Café’s 2 don’t👍", "", "ok"], pa.large_string())
    words = split_surface_words(strings)
    assert words.vocabulary.take(words.ids).to_pylist() == ["café", "not", "👍", "ok"]
    assert words.offsets.tolist() == [0, 3, 3, 4]
    assert words.find_byte_offsets(strings).tolist() == [0, 12, 12, 23]


def test_prior_file_is_under_two_megabytes():
    assert len(prior.PRIOR_FILE.read_bytes()) < 2_000_000
