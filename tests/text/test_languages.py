import sys

import pandas as pd
import pytest
from simplemma.strategies import DictionaryLookupStrategy
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

import replicate as rp
from replicate.text.cleaning import build_cleaner
from replicate.text.languages import build_lemmatizer, get_word_list
from replicate.text.tokenization import tokenize_texts
from replicate.utils.errors import OptionError

ENGLISH = ["The room was very clean and they gave us a lovely breakfast", "It was not good, but the bed is"]
SPANISH = [
    "La habitación era muy limpia pero los baños no",
    "Una cama que estaba rota, para las noches con frío",
]
#: A positive and a negative review in each language that is written without spaces.
UNSEGMENTED_REVIEWS = {
    "zh": ["这家酒店的房间非常干净", "这家酒店的服务态度很差"],
    "ja": ["このホテルの朝食は最高でした", "このホテルの部屋は最悪でした"],
    "th": ["โรงแรมนี้ห้องพักสะอาดมาก", "โรงแรมนี้พนักงานบริการแย่มาก"],
}


def build_unsegmented_table(language):
    return pd.DataFrame({"text": UNSEGMENTED_REVIEWS[language] * 30, "rating": [5, 1] * 30})


@pytest.mark.parametrize("language", sorted({*SUPPORTED_LANGUAGES, "no", "bs", "en+es"}))
def test_cleaner_keeps_negation_in_every_dictionary_language(language, monkeypatch):
    monkeypatch.setattr(DictionaryLookupStrategy, "get_lemma", lambda *_: None)  # dictionaries load slowly
    monkeypatch.setattr("replicate.text.cleaning.build_lemmatizer", build_lemmatizer.__wrapped__)
    clean_raw_token = build_cleaner.__wrapped__(language)
    negation = get_word_list("negations", language)[0]
    assert clean_raw_token(negation) == [negation]


@pytest.mark.parametrize(
    ("language", "expected_dictionaries"),
    [
        *((code, [code]) for code in sorted(SUPPORTED_LANGUAGES)),
        ("no", ["nb"]),
        ("bs", ["hbs"]),
        ("en+es", ["en", "es"]),
        ("ko", []),
    ],
)
def test_lemmatizer_searches_dictionaries_of_language(language, expected_dictionaries, monkeypatch):
    searched_dictionaries = []
    monkeypatch.setattr(
        DictionaryLookupStrategy, "get_lemma", lambda self, word, name: searched_dictionaries.append(name)
    )
    assert build_lemmatizer.__wrapped__(language)("word") is None
    assert searched_dictionaries == expected_dictionaries


def test_unknown_language_code_is_rejected():
    with pytest.raises(ValueError, match="language='xx'"):
        rp.ReviewVectorizer(language="xx").fit(["a"])


@pytest.mark.parametrize("texts", [SPANISH * 9, ENGLISH * 9 + SPANISH * 3])
def test_language_check_suggests_detected_language(texts):
    with pytest.raises(
        OptionError, match=r"`language` option to es or, if they are mixed, to en\+es"
    ) as error:
        rp.ReviewVectorizer().fit(texts)
    assert "Set the --language option" in error.value.format_message("--{}".format)


@pytest.mark.parametrize(("texts", "language"), [(SPANISH * 9, "es"), (ENGLISH * 9 + SPANISH * 3, "en+es")])
def test_language_check_accepts_suggested_language(texts, language):
    vocabulary = set(rp.ReviewVectorizer(language=language, join_negations=True).fit(texts).words_)
    assert {"habitación", "cama"} <= vocabulary
    assert vocabulary.isdisjoint({"la", "que", "muy", "the"})


@pytest.mark.parametrize("language", UNSEGMENTED_REVIEWS)
def test_language_check_detects_unsegmented_text(language):
    with pytest.raises(OptionError, match=f"`language` option to {language} "):
        rp.BinomialRidge().fit(build_unsegmented_table(language))


@pytest.mark.parametrize("language", UNSEGMENTED_REVIEWS)
def test_segmentation_generalizes_to_unseen_texts(language):
    model = rp.BinomialRidge(language=language).fit(build_unsegmented_table(language))
    positive_rating, negative_rating = model.predict([text[4:] for text in UNSEGMENTED_REVIEWS[language]])
    assert positive_rating > 4
    assert negative_rating < 2


@pytest.mark.parametrize("language", UNSEGMENTED_REVIEWS)
def test_segmentation_names_missing_dependency(language, monkeypatch):
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)
    with pytest.raises(ValueError, match="pip install icu4py"):
        tokenize_texts(UNSEGMENTED_REVIEWS[language], language)
