import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import replicate as rp

JSON_LINES = '{"rating": 5, "text": "a"}\n' * 4
INVALID_CONTENTS = {
    "line 5 is not valid JSON": JSON_LINES + '{"rating": 5, "te',
    r"not valid JSON \(.*line 1 ": "// exported today\n" + JSON_LINES,
    "nested deeper": '{"text": ' + "[" * 100_000,
}


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"])), min_size=1, max_size=4))
def test_read_json_round_trips_any_text(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_text("".join(json.dumps({"rating": 5, "text": text}) + "\n" for text in texts))
    assert list(rp.read_reviews(path)["text"]) == texts


def test_read_json_parses_python_literals(read_content):
    table = read_content("""{'reviewerID': 'u', 'asin': 'i', 'overall': 5.0, 'reviewText': "it's ok"}\n""")
    assert table.iloc[0].tolist() == ["u", "i", 5.0, "it's ok"]


def test_read_json_does_not_execute_python_expressions(read_content, tmp_path):
    marker_path = tmp_path / "executed"
    with pytest.raises(ValueError, match="line 1"):
        read_content(f"{{'overall': open({str(marker_path)!r}, 'w')}}\n")
    assert not marker_path.exists()


def test_read_json_does_not_substitute_a_summary_for_the_text(read_content):
    content = '{"overall": 5, "summary": "Five Stars"}\n{"overall": 4, "reviewText": "fine"}'
    assert list(read_content(content)["text"]) == ["", "fine"]


def test_read_json_replaces_an_unpaired_surrogate(read_content):
    assert read_content(json.dumps({"overall": 4, "reviewText": "fine \ud83d"}))["text"][0] == "fine ?"


def test_read_json_does_not_count_brackets_in_text_as_nesting(read_content):
    assert read_content(json.dumps({"rating": 5, "text": "[" * 500}))["text"][0] == "[" * 500


@pytest.mark.parametrize("message", INVALID_CONTENTS)
def test_read_json_names_the_defect_of_invalid_json(read_content, message):
    with pytest.raises(ValueError, match=message):
        read_content(INVALID_CONTENTS[message])


def test_read_json_rejects_a_large_mostly_empty_table(read_content):
    content = "".join(f'{{"rating": 5, "text": "a", "key{index}": 1}}\n' for index in range(2000))
    with pytest.raises(ValueError, match="exceed the limit"):
        read_content(content)


@pytest.mark.parametrize(
    "serialize", [json.dumps, lambda records: pd.DataFrame(records).to_parquet()], ids=["json", "parquet"]
)
def test_nested_fields_get_dotted_names(read_content, serialize):
    record = {
        "rating": 5,
        "text": "Quick",
        "consumer": {"id": "c1"},
        "dates": {"publishedDate": "2024-01-02"},
        "reply": {"text": "Thanks"},
        "comments": [{"text": "Me too"}],
        "shop": {"no": "s"},
    }
    table = read_content(serialize([record]), item="shop.no")
    assert table.iloc[0].tolist() == ["c1", "s", 5, "Quick", pd.Timestamp("2024-01-02")]


def test_nested_reviews_give_one_row_each(read_content):
    reviews = [{"author": "a", "rating": 5, "text": "Good"}, {"author": "b", "text": "Unrated"}]
    items = [{"product": "p", "rating": 4, "reviews": reviews}, {"product": "q", "rating": 3, "reviews": []}]
    table = read_content(json.dumps(items)).fillna(0)
    assert table.to_numpy().tolist() == [["a", "p", 5, "Good"], ["b", "p", 0, "Unrated"]]


def test_list_column_is_not_detected_as_the_text(read_content):
    with pytest.raises(ValueError, match="`text` option"):
        read_content('[{"rating": 4, "reviews": ["a@example.org"]}]')


def test_list_column_cannot_be_chosen(read_content):
    with pytest.raises(ValueError, match=r"holds lists.*`item` option"):
        read_content('[{"rating": 4, "text": "a", "tags": ["x"]}]', item="tags")


def test_read_parquet_decodes_binary_cells(read_content):
    content = pd.DataFrame({"rating": ["FIVE"], "text": ["schön".encode()]}).to_parquet()
    assert read_content(content).iloc[0].tolist() == [5, "schön"]
