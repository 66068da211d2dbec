import numpy as np
import pandas as pd
import pytest

import replicate as rp

REVIEW_COUNT = 1000
DUPLICATE_COUNT = 50
SEED_WORDS = {"noise": ["noise", "loud"], "dirt": ["dirty", "carpet"], "staff": ["staff", "rude"]}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def hotels():
    """Reviews with ids such as "Larch" and names such as "Hotel Larch". Elm and Oak share a name."""
    reviews, _ = rp.simulate_hotels(REVIEW_COUNT)
    names = reviews["item"].replace("Hotel Oak", "Hotel Elm")
    return reviews.assign(item_name=names, item=reviews["item"].str.removeprefix("Hotel "))


@pytest.fixture(scope="module")
def result(hotels):
    return rp.findings(pd.concat([hotels, hotels[:DUPLICATE_COUNT]]), rp.Aspects(SEED_WORDS), focus="Larch")


@pytest.fixture(scope="module")
def model(result):
    return result.model


def test_findings_drops_long_duplicates(hotels, result):
    short_duplicate_count = (hotels["text"][:DUPLICATE_COUNT].str.len() < 50).sum()
    assert len(result.reviews) <= REVIEW_COUNT + short_duplicate_count


def test_findings_appends_id_to_shared_item_name(result):
    assert {"Hotel Elm (Elm)", "Hotel Elm (Oak)", "Hotel Larch"} <= set(result.reviews["item"])


def test_findings_compares_focus_with_other_items(result):
    assert result.focus.index[0] == "noise"
    assert result.focus["verdict"].iloc[0] == "worse"


def test_findings_quotes_only_focus(result):
    assert set(result.quotes["item"]) == {"Hotel Larch"}


def test_findings_accepts_unix_times():
    reviews, _ = rp.simulate_hotels(400)
    expected = rp.findings(reviews).trends
    actual = rp.findings(reviews.assign(time=reviews["time"].astype(int))).trends
    assert not expected.empty
    pd.testing.assert_frame_equal(actual, expected)


def list_under(reviews, column, labels):
    return pd.concat([reviews.assign(**{column: label}) for label in labels], ignore_index=True)


def count_claims(result):
    tables = [result.trends, result.focus, *result.groups.values()]
    return sum(table["verdict"].isin(["worse", "better"]).sum() for table in tables if len(table))


def test_findings_finds_no_difference_between_countries_with_same_reviews(hotels):
    result = rp.findings(list_under(hotels[:600], "country", "ABC"), rp.Aspects(SEED_WORDS), by="country")
    table = result.groups["country"]
    assert len(result.reviews) == 600
    assert set(table["reviews"]) == {600}
    assert set(table["verdict"]) == {"no clear difference"}
    assert (table.groupby("aspect")["complaints"].nunique() == 1).all()


def test_findings_rarely_claims_anything_with_copies_and_no_true_difference(hotels):
    """Each review is listed under four colours of one of three products, whose mix changes."""
    claiming_count = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        reviews = hotels[["rating", "text"]].sample(300, random_state=seed)
        reviews["time"] = pd.date_range("2024", periods=300)
        reviews["product"] = np.digitize(np.linspace(0, 1, 300) + rng.normal(0, 0.3, 300), [0.3, 0.7])
        reviews = list_under(reviews, "colour", "abcd")
        reviews["item"] = reviews["product"].astype("str") + reviews["colour"]
        result = rp.findings(reviews, rp.Aspects(SEED_WORDS))
        assert len(result.trends) > 0
        claiming_count += count_claims(result) > 0
    assert claiming_count <= 2


def test_findings_tests_trends_within_items(hotels, model):
    """Half of one hotel's reviews complain and a tenth of the other's, which gets the later reviews."""
    is_complaint = model.transform(hotels)["noise"] < -0.2
    rng = np.random.default_rng(0)
    is_loud = rng.random(len(hotels)) < np.where(is_complaint, 0.8, 0.25)
    days = np.where(is_loud, 0, 200) + rng.integers(400, size=len(hotels))
    reviews = hotels[["rating", "text"]].assign(time=pd.Timestamp("2024") + pd.to_timedelta(days, "D"))
    assert rp.findings(reviews, model).trends["verdict"]["noise", "", ""] == "better"
    verdicts = rp.findings(reviews.assign(item=is_loud), model).trends["verdict"]
    assert verdicts["noise", "", ""] == "no clear change"


def test_findings_samples_only_counted_reviews(result):
    sample = result.samples.query("aspect == 'noise' and kind == 'complaint'")
    assert sample["review"].nunique() == 20
    assert (result.sentiments.loc[sample["review"], "noise"] < -0.2).all()


def test_findings_quotes_worst_item(result):
    assert result.group_quotes.query("aspect == 'noise'")["item"].tolist() == ["Hotel Larch"] * 2


@pytest.mark.parametrize("typed_text", ["<NAME>", "<sigh>", r"C:\new\name", "?b=1&copy=2", "&zz;800-1000"])
def test_findings_quotes_text_as_typed(hotels, typed_text):
    texts = hotels["text"][:300].str.replace(" was ", f" {typed_text} was ") + " Tom &amp; Ann"
    quotes = rp.findings(hotels[:300].assign(text=texts), rp.Aspects(SEED_WORDS)).quotes
    assert len(quotes) > 0
    assert all(typed_text in row.quote and row.quote in row.text for row in quotes.itertuples())


def test_findings_masks_before_model_learns(hotels):
    reviews = hotels[~hotels["text"].str.contains("phone")].head(250)
    worst_rows = reviews["rating"].nsmallest(13).index
    reviews.loc[worst_rows, "text"] += " Awful refund from zelda.quux@frobnitz.com on 202-555-0143."
    result = rp.findings(reviews, rp.Aspects({"refund": ["refund"]}, discover=True))
    words = {word for words in result.aspects["words"] for word in words}
    assert "refund" in words
    assert not words & {"zelda", "quux", "frobnitz", "com", "mail", "phone"}
    assert result.reviews["text"].str.endswith(" Awful refund from [e-mail] on [phone].").sum() == 13


def test_findings_masks_addresses_in_group_names(hotels):
    reviews = hotels[["rating", "text"]].assign(item=hotels["item"] + "@example.org")
    result = rp.findings(reviews, rp.Aspects(SEED_WORDS), focus="Larch@example.org")
    assert result.groups["item"].index.unique("group").str.fullmatch(r"\[e-mail\] \d+").all()
    assert result.focus.attrs["name"] == result.groups["item"].loc["noise"].index[0]


def test_findings_finds_focus_despite_spacing_and_case(hotels, model):
    reviews = hotels.replace({"item_name": {"Hotel Larch": "Black  Dot"}})
    assert rp.findings(reviews, model, focus="black dot", refit=False).focus.attrs["name"] == "Black  Dot"


def test_findings_suggests_names_near_unknown_focus(hotels):
    with pytest.raises(ValueError, match="Similar names: 'Hotel Larch'"):
        rp.findings(hotels, focus="Hotel Lurch")


def test_findings_compares_two_focus_groups(hotels, model):
    result = rp.findings(hotels, model, focus=["Larch", "Fir"], refit=False)
    shares = (model.transform(hotels)["noise"] < -0.2).groupby(hotels["item"]).mean()
    assert result.focus.loc["noise", ["share", "rest"]].tolist() == shares[["Larch", "Fir"]].tolist()
    assert result.focus.loc["noise", "verdict"] == "worse"
    assert set(result.quotes["item"]) == {"Hotel Larch", "Hotel Fir"}


@pytest.mark.parametrize(
    ("focus", "message"), [(["Larch", "Larch"], "must each have"), (["Larch", "Fir", "Yew"], "at most 2")]
)
def test_findings_rejects_invalid_focus_list(hotels, model, focus, message):
    with pytest.raises(ValueError, match=message):
        rp.findings(hotels, model, focus=focus, refit=False)


def test_findings_without_refit_reproduces_shares_of_fit(result):
    changes = rp.findings(result.reviews, result.model, refit=False).changes
    np.testing.assert_allclose(changes["share"], changes["before"])
    assert set(changes["verdict"]) == {"no clear change"}


def test_findings_without_refit_detects_change_in_unrated_reviews(model):
    reviews, _ = rp.simulate_hotels(300, seed=1)
    reviews.loc[:99, "text"] += " The carpet was very dirty."
    result = rp.findings(reviews[["text"]], model, refit=False)
    assert result.changes.query("verdict != 'no clear change'")["verdict"].to_dict() == {"dirt": "higher"}
    assert result.problems[0] == "dirt"


def test_findings_without_refit_says_that_no_review_has_words(hotels, model):
    assert "words" in rp.findings(hotels.assign(text=""), model, refit=False).lacking


@pytest.mark.parametrize("refit", [True, False])
def test_findings_relabels_copy_of_model(hotels, model, refit):
    result = rp.findings(hotels, model, refit=refit, relabel={"noise": "room", "dirt": "room", "staff": None})
    assert result.problems == ["room"]
    assert set(model.aspects().index) == set(SEED_WORDS)


def test_findings_ranks_by_share_without_ratings(hotels):
    result = rp.findings(hotels.drop(columns="rating"), rp.Aspects(SEED_WORDS))
    assert result.problems == list((result.sentiments < -0.2).sum().sort_values(ascending=False).index)
    assert result.groups["item"].loc["noise"].index[0] == "Hotel Larch"
    assert set(result.quotes["aspect"]) == set(SEED_WORDS)
