import csv
import io

import numpy as np
import pandas as pd

from replicate.io.export import append_predictions, format_csv, write_text


def test_append_predictions_keeps_every_original_column(read_content):
    reviews = read_content(",note,note,text,change\n007,a,=b,good,-3.5\n", needs=["text"], originals=True)
    output = format_csv(append_predictions(reviews, np.array([4.25])))
    assert list(csv.reader(io.StringIO(output))) == [
        ["", "note", "note", "text", "change", "prediction"],
        ["007", "a", "'=b", "good", "-3.5", "4.25"],
    ]


def test_format_csv_escapes_control_characters_and_formulas():
    table = pd.DataFrame({"item\x07": ["\x1b]0;x\x07", "\x9b2J", "-1+1"]})
    assert format_csv(table).split() == ['"item\\x07"', '"\\x1b]0;x\\x07"', '"\\x9b2J"', '"\'-1+1"']


def test_write_text_writes_utf8_to_standard_output(capsysbinary):
    write_text("très", "-")
    assert capsysbinary.readouterr().out == "très".encode()
