CSV_WITH_NOTES = "user,item,rating,text\n-,-,-,\na,x,5,good\nb,x,,\n,x,,\nExported today,,,\n"


def test_skipped_rows_are_counted_by_reason(read_content):
    table = read_content("rating,text\n5,a\n,\n\ufeffrating,text\n4,b,c\n-,\n3,d\n", skip_bad=True)
    reasons = ["malformed lines", "empty rows", "repeated headers", "rows with no review"]
    assert list(table["text"]) == ["a", "d"]
    assert table.attrs["set_aside"] == dict.fromkeys(reasons, 1)


def test_skipped_rows_include_malformed_json_lines(read_content):
    table = read_content('{"rating": 5, "text": "a"}\n{"rat\n', skip_bad=True)
    assert table.attrs["set_aside"] == {"malformed lines": 1}


def test_skipped_rows_exclude_an_unrated_text(read_content):
    table = read_content("id,rating,text\n1,5,good\n2,,\n,,\n3,,fine\n")
    assert list(table["text"]) == ["good", "fine"]
    assert table.attrs["set_aside"] == {"empty rows": 1, "rows with no review": 1}


def test_rows_without_a_review_are_skipped_for_training(read_content):
    assert read_content(CSV_WITH_NOTES)["user"].tolist() == ["a", "b"]


def test_rows_without_a_review_are_kept_for_prediction(read_content):
    assert len(read_content(CSV_WITH_NOTES, needs=("user", "item"))) == 5
