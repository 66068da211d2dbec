import pandas as pd
import pytest

from replicate.data.ratings import parse_ratings


def make_cells(*strings):
    return pd.Series(strings, index=range(1, len(strings) + 1), dtype="str")


@pytest.mark.parametrize(
    ("string", "expected"),
    [
        ("Recommended", 1),
        ("Not Recommended", 0),
        ("Five stars", 5),
        ("⭐️⭐️", 2),
        ("5 étoiles", 5),
        ("4,0 von 5 Sternen", 4),
        ("Rated 3 out of 5 stars", 3),
        ("4星", 4),
        ("5 звёзд", 5),
        ("80%", 80),
        ("Overall5", 5),
        ("Arvosana 4/5", 4),
        ("4.0 out of 5 stars\nA title", 4),
        ("4,333", 4.333),
        ("−1", -1),
        ("4 stars out of 5", 4),
        ("2 tähteä", 2),
        ("5 सितारे", 5),
    ],
)
def test_parse_ratings_reads_each_notation(string, expected):
    ratings, _ = parse_ratings(make_cells(string))
    assert ratings.item() == expected


@pytest.mark.parametrize("string", ["great", "1.2k", "4-5", "4½", "bought 2 days ago", "one of the best"])
def test_parse_ratings_requires_a_rating_map_for_other_strings(string):
    cells = make_cells("5", string)
    with pytest.raises(ValueError, match=f'row 2 .*`rating_map` option to "{string[0]}'):
        parse_ratings(cells)
    ratings, _ = parse_ratings(cells, rating_map=f"{string}=3")
    assert list(ratings) == [5, 3]


def test_parse_ratings_rejects_a_malformed_rating_map():
    with pytest.raises(ValueError, match="must look like"):
        parse_ratings(make_cells("5"), rating_map="good")


def test_parse_ratings_reads_thousands_separators():
    ratings, _ = parse_ratings(make_cells("1,234", "$1,299.50", "12,99 €"), has_thousands_separator=True)
    assert list(ratings) == [1234, 1299.5, 12.99]
