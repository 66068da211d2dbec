"""The simulated data sets and the unfitted models that the recorder saves."""

import json
import re

import numpy as np
import pandas as pd

import replicate as rp

ENCODER = "Xenova/all-MiniLM-L6-v2"
RESPONSES = ["rating", "binomial", "ordinal", "count", "continuous"]
SEEDS = {"noise": ["noise", "loud", "noisy"], "breakfast": ["breakfast", "coffee"]}
GERMAN_WORDS = dict(
    pair.split(":")
    for pair in re.findall(
        r"\S+",
        """the:die and:und was:war but:aber very:sehr with:mit guitar:Gitarren string:Saiten chord:Akkorde
        pan:Pfannen oven:Öfen recipe:Rezepte knife:Messer laptop:Rechner screen:Bildschirme battery:Batterien
        soil:Böden seed:Samen flower:Blumen excellent:ausgezeichnete wonderful:wunderbare perfect:perfekte
        awful:furchtbare terrible:schreckliche useless:nutzlose breakfast:Frühstück coffee:Kaffee noise:Lärm
        loud:laut noisy:lärmend quiet:ruhig dirty:schmutzig clean:sauber staff:Personal rude:unhöflich
        friendly:freundlich parking:Parkplätze garage:Garage location:Lage stale:fade tasty:lecker
        disappointing:enttäuschend recommended:empfohlen bathroom:Badezimmer traffic:Verkehr""",
    )
)
#: Markup, negations, inflections, accents, a text without known words and an empty text.
ENGLISH_TEXTS = [
    "<b>Superb</b> guitars &amp; 2 strings! It isn't awful, and the breakfast wasn't stale.",
    "Café: the ovens were not excellent, but the rooms were NOISY and the staff were rude.",
    "Zzyzx qwfp.",
    "",
]
GERMAN_TEXTS = ["Die Gitarren sind nicht furchtbar, aber das Frühstück war fade und die Öfen laut!", ""]


def translate_to_german(reviews):
    """Replace the words in GERMAN_WORDS and drop all others."""

    def translate_word(match):
        return GERMAN_WORDS.get(match[0].lower(), "")

    texts = [" ".join(re.sub(r"\w+", translate_word, text).split()) for text in reviews["text"]]
    return reviews.assign(text=texts)


def add_decimal_suffix(ids):
    """Convert "u135" to "135.0"."""
    return ids.str[1:] + ".0"


def build_datasets():
    """Map each data set name to its table of reviews."""
    shop = rp.simulate(30, 40, 14, n_topics=3, n_extra=1, opinions=0.25, noise=0.3, seed=1)[0]
    shop.attrs.clear()
    rng = np.random.default_rng(0)
    stars = shop["rating"]
    decimal_users = add_decimal_suffix(shop["user"])
    datasets = {
        "shop": shop,
        "shuffled": shop.assign(rating=rng.permutation(stars)),
        "partly-rated": shop.assign(rating=stars.mask(shop.index % 4 == 3)),
        "half-stars": shop.assign(rating=stars - rng.integers(2, size=len(shop)) / 2),
        "binary": shop.assign(rating=(stars > 3).astype(float)),
        "count": shop.assign(rating=rng.poisson(stars**2 / 2).astype(float)),
        "continuous": shop.assign(rating=(10 * stars + rng.normal(-35, 4, len(shop))).round(2)),
        "german": translate_to_german(shop),
        "decimal-user-ids": shop.assign(user=decimal_users),
        "decimal-item-ids": shop.assign(item=add_decimal_suffix(shop["item"])),
        "colliding-ids": shop.assign(user=decimal_users.replace({"1.0": "2"})),  # both "2" and "2.0"
        "no-text": shop.drop(columns="text"),
        "no-ratings": shop.drop(columns="rating"),
        "no-times": shop.drop(columns="time"),
        "ids-only": shop[["user", "item"]],
        "few-reviews": shop.iloc[::8],
    }
    if hasattr(rp, "simulate_hotels"):
        hotels = rp.simulate_hotels(300)[0]
        datasets["hotels"] = hotels
        datasets["shuffled-hotels"] = hotels.assign(rating=rng.permutation(hotels["rating"]))
        datasets["german-hotels"] = translate_to_german(hotels)
    return datasets


def build_inputs(dataset_name, reviews):
    """Return the arguments of the recorded calls: training rows, then rows with unknown ids or new texts."""
    reviews = reviews.reindex(columns=["user", "item", "rating", "text"])
    reviews = reviews.fillna({"user": "unknown user", "text": "A superb guitar."})
    texts = GERMAN_TEXTS if dataset_name.startswith("german") else ENGLISH_TEXTS
    rows = reviews.iloc[:: len(reviews) // 7].head(6 + len(texts))
    rows = pd.concat([rows, reviews.tail(6 + len(texts) - len(rows))], ignore_index=True)
    rows.loc[6:, "text"] = texts
    rows.loc[[4, 6], "user"] = "unknown user"
    rows.loc[[5, 6], "item"] = "unknown item"
    rows.index += 100
    items = reviews["item"].unique().tolist()
    stars = [reviews["rating"].max(), reviews["rating"].min()]
    return {
        "reviews": json.loads(rows.to_json(orient="split")),
        "user": rows["user"].iloc[0],
        "other_user": rows["user"].iloc[1],
        "ratings": {item: None if pd.isna(s) else float(s) for item, s in zip(items, stars, strict=False)},
        "among": items[::3],
    }


def build_features(reviews):
    """Return `user_features` and `item_features` with numbers, categories, gaps and an id without ratings."""
    tables = {}
    for role in ("user", "item"):
        means = reviews.groupby(role)["rating"].mean().round(1)
        table = pd.DataFrame({"number": means, "category": np.where(means > 3, "high", "low")})
        table.iloc[1] = np.nan
        table.loc[f"unknown {role}"] = [4.5, "high"]
        tables[f"{role}_features"] = table
    return tables


def build_cases(datasets):
    """Map each fixture name to a data set name and an unfitted model, for the imported release."""
    features = build_features(datasets["shop"])
    cases = build_common_cases(features)
    if hasattr(rp, "Ranker"):
        cases |= build_format_2_cases(features)
    return cases


def build_common_cases(features):
    small = {"n_topics": 3, "max_words": 30}
    cases = {
        "Offset": ("shop", rp.Offset()),
        "Baseline": ("shop", rp.Baseline()),
        "Biases": ("shop", rp.Biases()),
        "Biases-scale": ("shop", rp.Biases(reg_user=2, reg_item=3, scale=(0, 10))),
        "Biases-decimal-item-ids": ("decimal-item-ids", rp.Biases()),
        "Biases-colliding-ids": ("colliding-ids", rp.Biases()),
        "LFM": ("shop", rp.LFM(3)),
        "LFM-disabled-factors": ("shuffled", rp.LFM(3)),
        "LFM-decimal-user-ids": ("decimal-user-ids", rp.LFM(2, reg=2.0)),
        "LFM-user-features": ("shop", rp.LFM(2, user_features=features["user_features"])),
        "LFM-item-features": ("shop", rp.LFM(2, item_features=features["item_features"])),
        "LDAFirst": ("shop", rp.LDAFirst(**small)),
        "LDAFirst-disabled-factors": ("shuffled", rp.LDAFirst(**small)),
        "LDALFM": ("shop", rp.LDALFM(**small)),
        "LDALFM-disabled-factors": ("shuffled", rp.LDALFM(n_extra=1, **small)),
        "LDALFM-extra": ("shop", rp.LDALFM(n_extra=1, reg=2.0, reg_extra=3.0, **small)),
        "LDALFM-features": ("shop", rp.LDALFM(**small, **features)),
        "LDALFM-german": ("german", rp.LDALFM(language="de", **small)),
        "StarsFromText-LFM": ("partly-rated", rp.StarsFromText(rp.LFM(3, reg=2.0))),
        "StarsFromText-LDALFM": (
            "partly-rated",
            rp.StarsFromText(rp.LDALFM(**small), rp.ConstrainedJBNMF(**small), weight=0.5),
        ),
        "StarsFromText-all-rated": ("shop", rp.StarsFromText()),
        "ReviewVectorizer": ("shop", rp.ReviewVectorizer(60)),
        "ReviewVectorizer-german": ("german", rp.ReviewVectorizer(30, "de", join_negations=True)),
        "LDA": ("shop", rp.LDA(**small)),
        "LDA-german": ("german", rp.LDA(language="de", **small)),
        "BinomialRidge": ("shop", rp.BinomialRidge(max_words=30)),
        "BinomialRidge-scale": ("shop", rp.BinomialRidge(max_words=30, scale=(0, 10))),
        "BinomialRidge-half-stars": ("half-stars", rp.BinomialRidge(max_words=30)),
        "BinomialRidge-binary": ("binary", rp.BinomialRidge(max_words=30)),
        "JBNMF": ("shop", rp.JBNMF(**small)),
        "JBNMF-no-refit": ("shop", rp.JBNMF(refit=False, init="random", **small)),
        "ConstrainedJBNMF": ("shop", rp.ConstrainedJBNMF(**small)),
        "ConstrainedJBNMF-german": ("german", rp.ConstrainedJBNMF(language="de", **small)),
    }
    for protocol in ("paper-steps", "paper-rounds"):
        cases[f"LFM-{protocol}"] = ("shop", rp.LFM(3, protocol=protocol))
        cases[f"LDAFirst-{protocol}"] = ("shop", rp.LDAFirst(protocol=protocol, **small))
        cases[f"LDALFM-{protocol}"] = ("shop", rp.LDALFM(protocol=protocol, **small))
    return cases


def build_format_2_cases(features):
    small = {"n_topics": 3, "max_words": 30}
    cases = {
        "LDAFirst-features": ("shop", rp.LDAFirst(**small, **features)),
        "Popularity": ("shop", rp.Popularity()),
        "EASE": ("shop", rp.EASE(reg=10.0)),
        "ChoiceLDALFM": ("shop", rp.ChoiceLDALFM(n_extra=1, reg=1.0, **small)),
        "WordRidge": ("shop", rp.WordRidge(max_words=30)),
        "BinomialRidge-mixed-languages": ("german", rp.BinomialRidge(max_words=30, language="en+de")),
        "Ranker": ("shop", rp.Ranker(max_words=30)),
        "Ranker-german-scale": ("german", rp.Ranker(max_words=30, language="de", scale=(0, 6))),
        "Ranker-LDALFM": ("shop", rp.Ranker(rp.LDALFM(**small), max_words=30)),
        "Ranker-StarsFromText": (
            "partly-rated",
            rp.Ranker(rp.StarsFromText(rp.LFM(2, reg=2.0)), max_words=30),
        ),
        "Aspects": ("hotels", rp.Aspects()),
        "Aspects-seeded": ("hotels", rp.Aspects(SEEDS)),
        "Aspects-seeded-discover": ("hotels", rp.Aspects(SEEDS, discover=True)),
        "Aspects-no-signal": ("shuffled-hotels", rp.Aspects()),
        "Aspects-german": ("german-hotels", rp.Aspects({"Lärm": ["Lärm", "laut"]}, language="de")),
        "Aspects-encoder": ("hotels", rp.Aspects(SEEDS, discover=True, encoder=ENCODER)),
    }
    for dataset_name in ("no-text", "no-ratings", "no-times", "ids-only", "few-reviews"):
        cases[f"Ranker-{dataset_name}"] = (dataset_name, rp.Ranker(max_words=30))
    for response in RESPONSES[1:]:  # the common cases have the default, "rating"
        dataset_name = response if response in ("count", "continuous") else "shop"
        cases[f"BinomialRidge-{response}"] = (dataset_name, rp.BinomialRidge(response=response, max_words=30))
        cases[f"JBNMF-{response}"] = (dataset_name, rp.JBNMF(response=response, **small))
        cases[f"ConstrainedJBNMF-{response}"] = (
            dataset_name,
            rp.ConstrainedJBNMF(response=response, **small),
        )
    return cases
