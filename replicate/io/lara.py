"""The LARA corpus of TripAdvisor reviews (Wang, Lu and Zhai, KDD 2010)."""

import re
import tarfile
from typing import IO

import pandas as pd

from replicate.data.identifiers import normalize_ids
from replicate.text.cleaning import repair_gbk

#: The reviewers' own ratings of six aspects, in the order in which they follow the overall rating.
SUB_RATINGS = ["value", "rooms", "location", "cleanliness", "check-in", "service"]
_RATING_COLUMNS = ["rating", *SUB_RATINGS]
_RECORD_PATTERN = re.compile(
    r"<Author>(.*?)\r\n<Content>(.*?)\r\n<Date>(.*?)\r\n<Rating>([-\d\t]+)", re.DOTALL
)
_HOTEL_FILE_PATTERN = re.compile(r"/Data/Texts/(?P<file_name>hotel_(?P<hotel_id>\d+)_parsed\.txt)$")
#: This hotel is in only some copies of the corpus.
_EXCLUDED_HOTEL_ID = "218524"


def read_hotel_files(source: IO[bytes]) -> dict[str, bytes]:
    """Return the content of each hotel's file in a tar archive, sorted by file name, and close `source`."""
    files = {}
    with source, tarfile.open(fileobj=source) as archive:
        for member in archive:
            match = _HOTEL_FILE_PATTERN.search(member.name)
            if not match or match["hotel_id"] == _EXCLUDED_HOTEL_ID:
                continue
            if file := archive.extractfile(member):
                files[match["file_name"]] = file.read()
    if not files:
        raise ValueError("this is a tar archive. Extract the file with the reviews.")
    return dict(sorted(files.items()))


def read_lara(files: dict[str, bytes]) -> pd.DataFrame:
    """Parse the rated reviews, except duplicate texts and those that hold only a title and a script."""
    records: list[tuple[str, ...]] = []
    for file_name, content in files.items():
        hotel_id = file_name.split("_")[1]
        records.extend((hotel_id, *record) for record in _RECORD_PATTERN.findall(content.decode()))
    table = pd.DataFrame(records, columns=["item", "user", "text", "time", "rating"])

    rating_strings = table["rating"].str.split("\t", expand=True)
    ratings = rating_strings.reindex(columns=range(len(_RATING_COLUMNS))).apply(pd.to_numeric)
    table[_RATING_COLUMNS] = ratings.where(ratings > 0).astype(float)
    is_title_only = table["text"].str.contains("showReview(", regex=False)
    table = table[(table["rating"] > 0) & ~is_title_only].drop_duplicates("text")

    # The whole mirror was decoded as GBK, which destroyed some dashes and closing quotes.
    table["text"] = table["text"].map(repair_gbk).str.replace("\ufffd+\\??", " ", regex=True)
    table["time"] = pd.to_datetime(table["time"], format="%b %d, %Y", errors="coerce").dt.as_unit("ms")
    table["user"] = normalize_ids(table["user"], is_user=True)
    table = table.reset_index(drop=True)
    table.attrs["scale"] = (1.0, 5.0)
    return table[["user", "item", "rating", "text", "time", *SUB_RATINGS]]
