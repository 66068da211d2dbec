import pytest

from replicate.text.generic_terms import _get_calendar_terms, get_generic_terms
from replicate.text.languages import LANGUAGE_CODES, get_word_list


def test_english_calendar_terms_are_exactly_the_full_names():
    months = "january february march april may june july august september october november december"
    weekdays = "monday tuesday wednesday thursday friday saturday sunday"
    assert _get_calendar_terms("en") == {*months.split(), *weekdays.split()}


@pytest.mark.parametrize(
    ("language", "full_name", "abbreviation"), [("en+es", "marzo", "mar"), ("ru", "март", "мар")]
)
def test_generic_terms_include_months_without_abbreviations(language, full_name, abbreviation):
    terms = get_generic_terms(language)
    assert full_name in terms
    assert abbreviation not in terms


def test_generic_terms_include_negations_of_every_language():
    for code in LANGUAGE_CODES:
        assert get_generic_terms(code) >= set(get_word_list("negations", code)), code
