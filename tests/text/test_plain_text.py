import pandas as pd
import pytest

from replicate.text.plain_text import convert_to_plain_text


@pytest.mark.parametrize(
    "text", ["the sign said <NAME>", "<sigh>", r"C:\new\name", "?b=1&copy=2", "a < b > c"]
)
def test_convert_to_plain_text_keeps_typed_text_beside_markup(text):
    assert convert_to_plain_text(pd.Series([f"{text} &amp; more<br />"])).item() == f"{text} & more\n"


def test_convert_to_plain_text_decodes_markup():
    texts = pd.Series(['<a href="x">It&#39;s</a> <B>bad</B>\r\n&amp;quot;no&amp;quot;', None])
    assert convert_to_plain_text(texts).tolist() == ['It\'s bad\n"no"', ""]
