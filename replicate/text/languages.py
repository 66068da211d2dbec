"""The supported languages: their word lists, stop words and lemmatizers, and language detection."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable
from functools import cache
from importlib.resources import files

from replicate.utils.errors import Option, OptionError

WORD_LISTS = tomllib.loads(files("replicate.text").joinpath("languages.toml").read_text("utf-8"))
LANGUAGE_CODES = tuple(WORD_LISTS["negations"])
#: For each language written without spaces, a run of its characters that is too long to be one word.
UNSEGMENTED_PATTERNS = {"ja": "[ぁ-ヿ][ぁ-ヿ一-鿿]{7}", "zh": "[一-鿿]{5}", "th": "[ก-๛]{15}"}
_CODE_ALIASES = {"no": "nb", "bs": "hr", "hbs": "sr"}
#: The names of simplemma's dictionaries, where they differ from the language code.
_DICTIONARY_NAMES = {"hr": "hbs", "sr": "hbs"}
_CODES_WITHOUT_DICTIONARY = {*UNSEGMENTED_PATTERNS, "ko"}

#: The minimum UTF-8 length of a stop word that identifies a language. Shorter ones occur in too many.
MIN_STOP_WORD_BYTES = 3
#: The minimum number of distinct stop words that identifies a language.
MIN_DISTINCT_STOP_WORDS = 5
#: The maximum proportion of lemmas from another language, in a small sample.
MAX_FOREIGN_PROPORTION = 0.05
#: The same limit in a large sample, as a count plus a proportion: a few foreign reviews form no topic.
MAX_FOREIGN_BASE_COUNT = 40
MAX_FOREIGN_EXTRA_PROPORTION = 0.005


@cache
def parse_language_codes(language: str) -> list[str]:
    """Split a value such as "en" or "en+es" into validated codes, with aliases resolved."""
    codes = [_CODE_ALIASES.get(code, code) for code in language.split("+")]
    if not set(codes) <= set(LANGUAGE_CODES):
        accepted_codes = " ".join([*LANGUAGE_CODES, *_CODE_ALIASES])
        raise ValueError(f"{language=} is not among the codes {accepted_codes}.")
    return codes


def get_word_list(section: str, language: str) -> list[str]:
    """Return the words in one `section` of languages.toml, for all the codes in `language`."""
    codes = parse_language_codes(language)
    return [word for code in codes for word in WORD_LISTS[section].get(code, "").split()]


@cache
def build_lemmatizer(language: str) -> Callable[[str], str | None]:
    """Build a function that returns a word's lemma from the first dictionary that has it, or else None."""
    from simplemma.strategies import DictionaryLookupStrategy

    dictionary_names = [
        _DICTIONARY_NAMES.get(code, code)
        for code in parse_language_codes(language)
        if code not in _CODES_WITHOUT_DICTIONARY
    ]
    get_dictionary_lemma = DictionaryLookupStrategy().get_lemma

    def get_lemma(word: str) -> str | None:
        for dictionary_name in dictionary_names:
            if lemma := get_dictionary_lemma(word, dictionary_name):
                return lemma.lower()
        return None

    return get_lemma


@cache
def get_stop_words(code: str) -> frozenset[str]:
    """Return the stop words of one language code, including any negations and opinion words among them."""
    if code == "en":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return ENGLISH_STOP_WORDS | {"th"}  # the suffix of "5th"
    from stop_words import safe_get_stop_words
    from stopwordsiso import stopwords

    iso_code = WORD_LISTS["iso_lists"].get(code)
    library_words = stopwords(iso_code) if iso_code else safe_get_stop_words(code)
    return frozenset([*library_words, *get_word_list("stop", code)])


def _count_foreign_lemmas(lemmas: list[str], language: str) -> dict[str, int]:
    """Count, for each code, the lemmas that indicate it: its stop words, or runs of unsegmented text."""
    lemma_counts = Counter(lemmas)
    vocabulary = set(lemma_counts)
    get_lemma = build_lemmatizer(language)
    foreign_counts = dict.fromkeys(LANGUAGE_CODES, 0)
    for code in LANGUAGE_CODES:
        foreign_words = [
            word
            for word in get_stop_words(code) & vocabulary
            if len(word.encode()) >= MIN_STOP_WORD_BYTES and not get_lemma(word)
        ]
        if len(foreign_words) >= MIN_DISTINCT_STOP_WORDS:
            foreign_counts[code] = sum(lemma_counts[word] for word in foreign_words)
    non_ascii_words = [word for word in lemma_counts if not word.isascii()]
    for code, pattern in UNSEGMENTED_PATTERNS.items():
        foreign_counts[code] = sum(lemma_counts[word] for word in non_ascii_words if re.search(pattern, word))
    return foreign_counts


def check_language(lemmas: list[str], language: str) -> None:
    """Raise OptionError if a sample of lemmas indicates a language that `language` does not include."""
    foreign_counts = _count_foreign_lemmas(lemmas, language)
    code = max(foreign_counts, key=foreign_counts.__getitem__)
    max_foreign_count = min(
        MAX_FOREIGN_PROPORTION * len(lemmas),
        MAX_FOREIGN_BASE_COUNT + MAX_FOREIGN_EXTRA_PROPORTION * len(lemmas),
    )
    if code not in parse_language_codes(language) and foreign_counts[code] > max_foreign_count:
        raise OptionError(
            f"Many of the texts seem to be in the language {code!r}, and not {language!r}. Set the ",
            Option("language"),
            f" option to {code} or, if they are mixed, to {language}+{code}.",
        )
