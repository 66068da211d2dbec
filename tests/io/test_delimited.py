import pandas as pd
import pytest

from replicate.io import delimited

SEPARATORS = [",", "|", "\t"]
CLOSING_TEXTS = ['5" speaker', 'it is 5"']


def make_unbalanced_texts(closing_text):
    """Return 2000 texts, where the quote that opens one text is closed by a much later one."""
    texts = ["fine"] * 2000
    texts[10] = '"Best ever'
    texts[1900] = closing_text
    return texts


def format_unescaped(texts, separator):
    return f"rating{separator}text\n" + "".join(f"5{separator}{text}\n" for text in texts)


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("closing_text", CLOSING_TEXTS)
def test_read_delimited_reads_unbalanced_quotes_as_text(read_content, separator, closing_text):
    texts = make_unbalanced_texts(closing_text)
    assert list(read_content(format_unescaped(texts, separator))["text"]) == texts


@pytest.mark.parametrize("separator", SEPARATORS)
@pytest.mark.parametrize("closing_text", CLOSING_TEXTS)
def test_read_delimited_reports_an_unbalanced_quote_among_quoted_cells(read_content, separator, closing_text):
    texts = make_unbalanced_texts(closing_text)
    texts[1950] = f'"one{separator} two"'
    content = format_unescaped(texts, separator)
    with pytest.raises(ValueError, match=r"(line|row) 12 .*`quotes`"):
        read_content(content)
    table = read_content(content, skip_bad=True, quotes="none" if closing_text.endswith('"') else None)
    assert len(table) == 1999
    assert table.attrs["set_aside"] == {"malformed lines": 1}


def test_read_delimited_keeps_the_rows_between_literal_quotes(read_content):
    table = read_content('rating\ttext\n5\t"Great\n4\tfine\n3\tis 12"\n1\t"So" bad\n')
    assert table["text"].tolist() == ['"Great', "fine", 'is 12"', '"So" bad']


def test_read_delimited_unquotes_tab_separated_cells(read_content):
    table = read_content('rating\ttext\n5\t"Two\nlines"\n4\t"A ""quote"""\n')
    assert table["text"].tolist() == ["Two\nlines", 'A "quote"']


def test_read_delimited_unescapes_quotes_after_a_backslash(read_content):
    table = read_content('user,text,rating\n\\N,"it is 5\\"",5\nb,"a \\"fine\\", thin one",4\n')
    assert table.to_numpy().tolist() == [["", 5, 'it is 5"'], ["b", 4, 'a "fine", thin one']]


def test_read_delimited_keeps_a_backslash_that_ends_a_cell(read_content):
    table = read_content('rating,text\n5,"good\\"\n4,"bad, sad"\n')
    assert list(table["text"]) == ["good\\", "bad, sad"]


def test_read_delimited_accepts_short_rows_spaces_and_trailing_separators(read_content):
    table = read_content('rating, text, user\n5, "a, b", ann,\n4, c\n')
    assert table.to_numpy().tolist() == [["ann", 5, "a, b"], ["", 4, "c"]]


@pytest.mark.parametrize("separator", [",", "\t", "::", " "])
def test_read_delimited_reads_ratings_without_a_header(read_content, separator):
    table = read_content("UA,P1,5.0,1400000000\n1,2,3,1400000001\n".replace(",", separator))
    assert table[["user", "item", "rating"]].to_numpy().tolist() == [["UA", "P1", 5], ["1", "2", 3]]
    assert table["time"][0] == pd.Timestamp(1400000000, unit="s")


def test_read_delimited_rejects_a_row_with_extra_cells(read_content):
    with pytest.raises(ValueError, match=r"line 3 is not 2 cells.*`skip_bad`"):
        read_content("rating,text\n5,a\n4,b, c\n")


def test_read_delimited_rejects_an_oversized_row(read_content):
    with pytest.raises(ValueError, match="longer than the limit"):
        read_content(b"rating,text\n5," + b"a b" * delimited.MAX_ROW_SIZE)


def test_read_delimited_rejects_a_large_mostly_empty_table(read_content):
    with pytest.raises(ValueError, match="exceed the limit"):
        read_content("rating,text" + ",x" * 500 + "\n5,a" * 9000)
