import pytest


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("świetna", "cp1250"), ("très bon café", "cp1252"), ("didn’t", "cp1252"), ("Привет мир", "cp1251")],
)
@pytest.mark.parametrize("ascii_row_count", [0, 5000])
def test_detect_encoding_finds_windows_code_pages(read_content, text, encoding, ascii_row_count):
    ascii_rows = f"5,{'fine ' * 200}\n" * ascii_row_count
    table = read_content(f"rating,text\n{ascii_rows}4,{text}\n".encode(encoding))
    assert table["text"].iloc[-1] == text
    assert table.attrs["encoding"].endswith(encoding.removeprefix("cp"))


def test_encoding_option_overrides_detection(read_content):
    table = read_content("rating,text\n5,Привет мир\n".encode("koi8-r"), encoding="koi8-r")
    assert table["text"][0] == "Привет мир"
