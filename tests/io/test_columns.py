import json

import pandas as pd
import pytest


@pytest.mark.parametrize(
    "content", ["rating,verified_reviews,feedback\n5,Sturdy,1\n", "rating,comments,review\n5,12,Sturdy\n"]
)
def test_find_columns_ignores_a_numeric_column_for_the_text(read_content, content):
    assert read_content(content)["text"][0] == "Sturdy"


def test_find_columns_ignores_a_time_of_day_column(read_content):
    table = read_content("Date,Time,rating,text\n2024-06-01,09:00,5,a\n")
    assert table["time"][0] == pd.Timestamp("2024-06-01")


def test_find_columns_prefers_the_reviewer_to_a_book_author(read_content):
    rows = [f"b{index % 20},writer{index % 20},reader{index},5,text {index}\n" for index in range(200)]
    table = read_content("book_id,author,reviewer_name,rating,review\n" + "".join(rows))
    assert table["user"].nunique() == 200


def test_find_columns_prefers_parent_asin(read_content):
    record = {"rating": 5, "text": "", "parent_asin": "P", "timestamp": 1600000000000}
    table = read_content("\n".join(json.dumps({"asin": asin} | record) for asin in "AB"))
    assert list(table["item"]) == ["P", "P"]
    assert table["time"][0].year == 2020


def test_find_columns_maps_both_item_id_and_item_name(read_content):
    table = read_content("product_name,product_id,title,rating,text\nKettle,p1,Nice,5,good\n")
    assert table.iloc[0][["item", "item_name"]].tolist() == ["p1", "Kettle"]


def test_find_columns_maps_an_item_name_without_an_id_to_the_item(read_content):
    table = read_content("product_name,rating,text\nKettle,5,good\n")
    assert list(table) == ["item", "rating", "text"]


def test_find_columns_rejects_equally_ranked_columns(read_content):
    with pytest.raises(ValueError, match=r"\['review', 'comment'\].*`text` option"):
        read_content("rating,review,comment\n5,a,b\n")


def test_item_name_option_selects_the_column(read_content):
    table = read_content("sku,name,rating,text\np1,Kettle,5,good\n", item_name="name")
    assert table["item_name"][0] == "Kettle"


def test_field_options_select_columns_in_any_letter_case(read_content):
    table = read_content("a,review,comment\n3,x,y\n", rating="A", text="comment")
    assert table.iloc[0].tolist() == [3, "y"]


def test_field_options_select_columns_by_position(read_content):
    content = "Rating (1-5),,text,text\n5,Kettle,a,b\n"
    with pytest.raises(ValueError, match="by position"):
        read_content(content)
    assert read_content(content, item="column2", text="column4").to_numpy().tolist() == [["Kettle", 5, "b"]]


@pytest.mark.parametrize("content", ["rating,prose\n5,a\n", "rating,prose,feedback\n5,Sturdy,1\n"])
def test_check_columns_lists_the_columns_if_none_is_the_text(read_content, content):
    with pytest.raises(ValueError, match=r"\['rating', 'prose'.*\].*`text` option"):
        read_content(content)
