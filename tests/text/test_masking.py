import time

import pandas as pd
import phonenumbers
import pytest
from phonenumbers import PhoneNumberFormat, PhoneNumberType

from replicate.text.masking import mask_labels, mask_personal_data
from replicate.text.phone_numbers import REGIONS


def mask_text(text):
    return mask_personal_data(pd.Series([text])).item()


@pytest.mark.parametrize(
    "number",
    [
        *("+44 20 7946 0958", "+44 (0)20 7946 0958", "0044 20 7946 0958", "(202) 555-0143", "202.555.0143"),
        *("555-0143", "555–867–5309", "555\u00a0867\u00a05309", "1-800-555-0199", "2025550143"),
        *("030/1234567", "030 / 123 45 67", "06 12 34 56 78", "06.12.34.56.78", "20 12 34 56"),
        *("(305) 555-2200", "０９０－１２３４－５６７８"),
    ],
)
def test_mask_personal_data_masks_phone_numbers(number):
    assert mask_text(f"Try {number} now") == "Try [phone] now"


@pytest.mark.parametrize("number_format", [PhoneNumberFormat.NATIONAL, PhoneNumberFormat.INTERNATIONAL])
@pytest.mark.parametrize("number_type", [PhoneNumberType.FIXED_LINE, PhoneNumberType.MOBILE])
def test_mask_personal_data_masks_example_number_of_each_region(number_type, number_format):
    examples = [phonenumbers.example_number_for_type(region, number_type) for region in REGIONS]
    texts = pd.Series([f"Try {phonenumbers.format_number(number, number_format)}." for number in examples])
    assert texts[mask_personal_data(texts) != "Try [phone]."].tolist() == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("202-555-0143 24 hours a day", "[phone] 24 hours a day"),
        ("202-555-0143 / 202-555-0144", "[phone] / [phone]"),
        ("On 2024-03-15 202-555-0143 rang", "On 2024-03-15 [phone] rang"),
        ("The desk (202-555-0143) was shut", "The desk ([phone]) was shut"),
        ("Call me on 8675309.", "Call me on [phone]."),
        ("请发邮件到jane@example.com联系我们。", "请发邮件到[e-mail]联系我们。"),
        ("请打13812345678联系", "请打[phone]联系"),
    ],
)
def test_mask_personal_data_keeps_surrounding_text(text, expected):
    assert mask_text(text) == expected


@pytest.mark.parametrize(
    "address",
    [
        *("Jo.Müller+x@mail.example.org", "o'neil@example.co.uk", "jane @ example.com", "JANE@EXAMPLE.COM"),
        *("jane(at)example.com", "jane [at] example [dot] com", "jane at example dot com"),
    ],
)
def test_mask_personal_data_masks_email_addresses(address):
    assert mask_text(f"Ask {address}.") == "Ask [e-mail]."


@pytest.mark.parametrize(
    "text",
    [
        *("paid 800-1000 a night", "2024-03-15 10:30", "sizes 36 38 40 42", "sizes 36 38 40 42 44 46"),
        *("Room 1204 on 2024-01-05 cost 1,250.00", "From 2019-2023, 10-20 of them", "5 @ 10.50"),
        *("03/15/2024 - 03/18/2024", "03.04.2024-07.04.2024", "1 500 000 rupiah", "19.99 - 129.99"),
        *("order 112-1234567-1234567", "ISBN 0439023483", "$749-1299", "We met @ noon.We left", "1920x1080"),
        *("I booked at example.com", "open 0900-1800", "07.27.06-08.03.06", "id 3cc6a935417406266ab8"),
    ],
)
def test_mask_personal_data_keeps_other_numbers(text):
    assert mask_text(text) == text


@pytest.mark.parametrize("unit", ["a", "a.", "a@", "a'", "1", "1-", "12 ", "(", "a at "])
def test_mask_personal_data_takes_linear_time(unit):
    text = "@ 555-0143 or " + unit * (200_000 // len(unit))
    start_time = time.process_time()
    assert mask_text(text).startswith("@ [phone] or ")
    assert time.process_time() - start_time < 20  # a quadratic search takes minutes


def test_mask_labels_keeps_labels_distinct():
    labels = pd.Series(["ann@example.org", "Elm", "bob@example.org", "ann@example.org", "0439023483"])
    assert mask_labels(labels).tolist() == ["[e-mail] 1", "Elm", "[e-mail] 2", "[e-mail] 1", "0439023483"]
