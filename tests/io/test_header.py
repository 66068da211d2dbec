import pytest


def test_find_header_ignores_a_data_row_of_field_names(read_content):
    content = "channel,kind,topic,text\nweb,x,y,great\nEmail,Review,Product,bad\nweb,x,y,fine\n"
    assert list(read_content(content, needs=["text"])["text"]) == ["great", "bad", "fine"]


def test_header_option_selects_the_row(read_content):
    content = "Shop,Ours\nrating,text\n5,good\n"
    with pytest.raises(ValueError, match="`header` option"):
        read_content(content)
    assert read_content(content, header=2).to_numpy().tolist() == [[5, "good"]]


def test_find_header_names_columns_by_position_without_a_header(read_content):
    content = "5,Nice,good\n1,Poor,bad\n"
    with pytest.raises(ValueError, match=r"'column1', 'column2'.*`rating` option"):
        read_content(content)
    table = read_content(content, rating="column1", text="column3")
    assert table.to_numpy().tolist() == [[5, "good"], [1, "bad"]]
