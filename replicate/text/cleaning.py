"""Conversion of one raw token to zero or more lemmas.

A raw token is a maximal run of lower-case ASCII letters, apostrophes and non-ASCII characters.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from replicate.text.languages import (
    UNSEGMENTED_PATTERNS,
    WORD_LISTS,
    build_lemmatizer,
    get_stop_words,
    get_word_list,
    parse_language_codes,
)

#: Negative contractions without their apostrophe. "didn" remains of "didn;t" or "didn t".
_NEGATIVE_CONTRACTIONS = {"cannot", "aint", "cant", "wont", "dont", "arent", "havent"} | {
    verb + suffix
    for verb in ("does", "did", "is", "was", "were", "has", "had", "could", "would", "should", "must")
    for suffix in ("n", "nt")
}
_NEGATIVE_CONTRACTION_REGEX = re.compile(r"\w*n't")
_CLITIC_REGEX = re.compile(r"'(?:s|m|d|ll|re|ve)$")
_MOJIBAKE_REGEX = re.compile(r"[^\x00-\x7f]{2}|[\x80-\x9f]")  # also matches some valid text
_WORD_REGEX = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")
_APOSTROPHE_TABLE = str.maketrans(dict.fromkeys("’‘´ʼ′", "'"))
_COMBINING_MARKS = frozenset(
    character for character in map(chr, range(0x300, 0x2000)) if unicodedata.category(character)[0] == "M"
)
#: The start of the Chinese, Japanese and Korean blocks, in which one character can be a whole word.
_FIRST_CJK_CHARACTER = "\u2e80"


def repair_gbk(text: str) -> str:
    """Restore UTF-8 that was decoded as GBK, which turns "wasn’t" into "wasn鈥檛". ftfy does not do so."""
    return text.encode("gb18030").decode(errors="replace")


@cache
def _build_combining_mark_tokenizer() -> Callable[[str], list[str]]:
    """Build a tokenizer for words that contain combining marks, such as the vowel signs of Hindi."""
    from nltk.tokenize import RegexpTokenizer  # slow to import

    combining_marks = "".join(sorted(_COMBINING_MARKS))
    letters_pattern = rf"[^\W\d_](?:[^\W\d_]|[{combining_marks}])*"
    return RegexpTokenizer(rf"{letters_pattern}(?:'{letters_pattern})*").tokenize


def extract_words(raw_token: str) -> list[str]:
    """Repair a raw token's encoding, normalize it to lower-case NFKC, and return the words in it."""
    if raw_token.isascii():
        return _WORD_REGEX.findall(raw_token)
    if "鈥" in raw_token:
        raw_token = repair_gbk(raw_token)
    elif _MOJIBAKE_REGEX.search(raw_token):
        from ftfy import fix_encoding  # slow to import

        raw_token = fix_encoding(raw_token)
    raw_token = raw_token.translate(_APOSTROPHE_TABLE).replace("n\ufffdt", "n't")
    raw_token = unicodedata.normalize("NFKC", raw_token).lower()
    if _COMBINING_MARKS.isdisjoint(raw_token):
        return _WORD_REGEX.findall(raw_token)
    return _build_combining_mark_tokenizer()(raw_token)


def _segment_words(raw_token: str, code: str) -> str:
    """Insert spaces between the words of a language that is written without them."""
    try:
        from icu4py.breakers import WordBreaker
    except ImportError:
        raise ValueError(f"The language {code!r} requires a word segmenter: pip install icu4py.") from None
    return " ".join(WordBreaker(raw_token, code))


def normalize_contraction(word: str) -> str:
    """Replace an English negative contraction with "not", and strip any other clitic, such as "'s"."""
    if word in _NEGATIVE_CONTRACTIONS or _NEGATIVE_CONTRACTION_REGEX.fullmatch(word):
        return "not"
    return _CLITIC_REGEX.sub("", word)


def _build_word_cleaner(language: str) -> Callable[[str], list[str]]:
    """Build a function that lemmatizes one word, drops it if it is a stop word, and keeps its negation."""
    codes = parse_language_codes(language)
    negations = get_word_list("negations", language)
    protected_words = {*negations, *get_word_list("opinions", language)}
    stop_words = frozenset().union(*map(get_stop_words, codes)) - protected_words
    affix_patterns = WORD_LISTS["negation_affixes"]
    affix_regexes = [re.compile(affix_patterns[code]) for code in codes if code in affix_patterns]
    get_lemma = build_lemmatizer(language)

    def clean_word(word: str) -> list[str]:
        lemma = get_lemma(word) or word
        if word in protected_words:
            loses_negation = word in negations and lemma not in negations
            if lemma in stop_words or loses_negation:
                return [word]
        is_content_word = (
            word not in stop_words
            and lemma not in stop_words
            and (len(lemma) > 1 or lemma >= _FIRST_CJK_CHARACTER)
        )
        lemmas = [lemma] if is_content_word or lemma in protected_words else []
        for affix_regex in affix_regexes:
            if affix_regex.search(word) and not affix_regex.search(lemma):
                return [negations[0], *lemmas]
        return lemmas

    return clean_word


@cache
def build_cleaner(language: str) -> Callable[[str], list[str]]:
    """Build a function that returns the lemmas of one raw token, without stop words."""
    codes = parse_language_codes(language)
    unsegmented_code = next((code for code in codes if code in UNSEGMENTED_PATTERNS), None)
    clean_word = _build_word_cleaner(language)

    def clean_raw_token(raw_token: str) -> list[str]:
        if raw_token.isalpha() and raw_token.isascii() and raw_token not in _NEGATIVE_CONTRACTIONS:
            return clean_word(raw_token)  # the fast path, for about 90% of raw tokens
        if unsegmented_code:
            raw_token = _segment_words(raw_token, unsegmented_code)
        words = extract_words(raw_token)
        if "en" in codes:
            words = [normalize_contraction(word) for word in words]
        if codes != ["en"]:  # elision, as in "l'hôtel"
            words = [part for word in words for part in word.split("'")]
        return [lemma for word in words for lemma in clean_word(word)]

    return clean_raw_token
