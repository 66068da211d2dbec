"""`read_reviews` applies the parsers of `replicate.data`, and its errors name the file, row and option."""

import pickle

import numpy as np
import pandas as pd
import pytest

import replicate as rp
from replicate.cli.options import format_flag
from replicate.utils.errors import OptionError

CONFLICTING_ROWS = "Chris,p1,5,a\nChris,p1,1,b\nDi,p1,3,c\n"


def format_ratings_csv(*ratings):
    return "rating,text\n" + "".join(f"{rating},ok\n" for rating in ratings)


@pytest.mark.parametrize(
    ("ratings", "expected_scale"),
    [
        (range(1, 11), (1, 10)),
        ([0.5, 3, 4.5], (0.5, 4.5)),
        ([0, 1, 1], (0, 1)),
        ([-1, 1], (-1, 1)),
        ([1, 2, 3], (1, 3)),
        ([0, 2, 4], (0, 4)),
        (range(1, 8), (1, 7)),
        (range(-2, 3), (-2, 2)),
        ([10, 30, 50], (10, 50)),
        ([5, 5], (1, 5)),
    ],
)
def test_scale_spans_the_observed_ratings(read_content, ratings, expected_scale):
    table = read_content(format_ratings_csv(*ratings))
    assert table.attrs["scale"] == expected_scale
    assert list(table["rating"]) == list(ratings)


@pytest.mark.parametrize("outlier", [-1, 0, 7, 55, 660])
def test_scale_admits_an_outlier_only_if_stated(read_content, outlier):
    with pytest.raises(ValueError, match=r"row 7 .* `scale` option"):
        read_content(format_ratings_csv(1, 2, 3, 4, 5, outlier))
    assert read_content(format_ratings_csv(1, 5, outlier), scale=(-1, 660))["rating"][2] == outlier


def test_scale_survives_merge_and_concat_if_stated(read_content):
    table = read_content("item,rating,text\nx,2,a\ny,3,b\n", scale=(0, 10))
    merged = table.merge(pd.DataFrame({"item": ["x", "y"], "price": [1, 2]}))
    concatenated = pd.concat([table, read_content(format_ratings_csv(4, 5))])
    merged_and_concatenated = pd.concat([merged[:1], table[1:]]).dropna(axis=1)
    for combined in (merged, concatenated, merged_and_concatenated):
        assert rp.Offset().fit(combined.assign(user="u", item="i").reset_index()).scale_ == (0, 10)


def test_scale_with_infinite_bounds_accepts_any_number(read_content):
    content = "rating,votes,text\n5,0,a\n4,1,b\n4,3500,c\n"
    table = read_content(content, rating="votes", scale=(-np.inf, np.inf))
    assert list(table["rating"]) == [0, 1, 3500]
    assert table.attrs["scale"] == (0, 3500)


def test_scale_follows_the_denominator(read_content):
    assert read_content(format_ratings_csv("5/10", "2/10")).attrs["scale"] == (1, 10)


def test_scale_rejects_mixed_denominators(read_content):
    with pytest.raises(ValueError, match="different denominators"):
        read_content(format_ratings_csv("5/10", "5/5"))


def test_read_reviews_parses_mixed_rating_notations(read_content):
    table = read_content(format_ratings_csv("4/5", "4.0 out of 5 stars", "★★★★☆", " 4 "))
    assert list(table["rating"]) == [4] * 4


def test_rating_map_option_marks_words_and_numbers_as_unrated(read_content):
    table = read_content(format_ratings_csv("Good", "0.0", "n.v.", "2"), rating_map="good=5, 0=, n.v.=")
    np.testing.assert_array_equal(table["rating"], [5, np.nan, np.nan, 2])


def test_dayfirst_option_resolves_an_ambiguous_date(read_content):
    table = read_content("rating,text,date\n5,a,01/02/2024\n", dayfirst=True)
    assert table["time"][0] == pd.Timestamp("2024-02-01")


def test_read_reviews_normalizes_ids(read_content):
    cells = ["NA", "NULL", "N/A", "\\N", "135.0", "135", "1.10", "Nan", "'-12"]
    expected_ids = ["", "", "", "", "135", "135", "1.10", "Nan", "-12"]
    table = read_content("user,item,rating\n" + "".join(f"{cell},{cell},5\n" for cell in cells))
    assert list(table["user"]) == expected_ids
    assert list(table["item"]) == expected_ids


def test_shared_display_names_become_unknown_users(read_content):
    dominant_rows = "".join(f"Client Amazon,p{index},5,text {index}\n" for index in range(30))
    table = read_content("author,item,rating,text\n" + dominant_rows + CONFLICTING_ROWS)
    assert list(table["user"]) == [""] * 32 + ["Di"]
    assert sum(map(len, rp.split(table))) == 33


def test_book_author_as_user_loses_no_review(read_content):
    rows = [f"b{index % 20},writer{index % 20},{1 + index % 5},text {index}\n" for index in range(200)]
    table = read_content("book_id,author,rating,review\n" + "".join(rows))
    assert sum(map(len, rp.split(table))) == 200


def test_user_ids_with_conflicting_reviews_are_kept(read_content):
    table = read_content("user_id,item,rating,text\n" + CONFLICTING_ROWS)
    assert list(table["user"]) == ["Chris", "Chris", "Di"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (format_ratings_csv(5, "great"), "row 3 has 'great'"),
        ("rating,text,date\n5,a,01/02/2024\n", "row 2 has '01/02/2024'.*`dayfirst`"),
        ("rating,text,date\n5,a,soon\n", "row 2 has 'soon'"),
    ],
)
def test_invalid_cell_error_names_the_row_and_value(read_content, content, message):
    with pytest.raises(ValueError, match=message):
        read_content(content)


@pytest.mark.parametrize(
    ("content", "options", "option_name", "flag"),
    [
        (format_ratings_csv(1, 5, 660), {}, "scale", "--scale"),
        (format_ratings_csv("great"), {}, "rating_map", "--rating-map"),
        (format_ratings_csv(5), {"rating_map": "great"}, "rating_map", "--rating-map"),
        (format_ratings_csv(5), {"header": 9}, "header", "--header"),
        (format_ratings_csv(5), {"item_name": "absent"}, "item_name", "--item-name"),
        ("rating,text,date\n5,a,soon\n", {}, "time_format", "--time-format"),
        ("rating,text,date\n5,a,01/02/2024\n", {}, "dayfirst", "--dayfirst"),
        ("rating,text\n5,a\n4,b,c\n", {}, "quotes", "--quotes"),
        ("rating,text\n5,a\n4,b,c\n", {}, "skip_bad", "--skip-bad"),
        ("rating,prose\n5,a\n", {}, "text", "--text"),
        ("rating,text\n5,très\n", {"encoding": "ascii"}, "encoding", "--encoding"),
    ],
)
def test_option_error_has_both_spellings_after_pickling(read_content, content, options, option_name, flag):
    with pytest.raises(OptionError, match=r"reviews\.csv: ") as error_info:
        read_content(content, **options)
    error = pickle.loads(pickle.dumps(error_info.value))
    assert f"`{option_name}` option" in str(error)
    assert f"{flag} option" in error.format_message(format_flag)
