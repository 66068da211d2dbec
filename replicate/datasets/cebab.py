"""CEBaB (Abraham et al. 2022): restaurant reviews, and versions in which a person rewrote one aspect."""

import json
import zipfile
from pathlib import Path

import pandas as pd

ASPECTS = ["food", "service", "ambiance", "noise"]
_SPLIT_FILES = {"train": "train_inclusive.json", "dev": "dev.json", "test": "test.json"}


def read_cebab(path: Path) -> pd.DataFrame:
    """Read the archive into a table with a row for each text.

    `rating` and the aspect columns are the annotators' majority labels. `original` is the id of the
    original review, `edited` is the aspect that was rewritten, or "", and `part` is the published split.
    """
    split_tables = []
    with zipfile.ZipFile(path) as archive:
        members_by_file_name = {Path(member).name: member for member in archive.namelist()}
        for split_name, file_name in _SPLIT_FILES.items():
            records = json.loads(archive.read(members_by_file_name[file_name]))
            split_tables.append(pd.DataFrame(records).assign(part=split_name))
    raw_table = pd.concat(split_tables, ignore_index=True)
    table = pd.DataFrame(
        {
            "rating": pd.to_numeric(raw_table["review_majority"], errors="coerce").astype(float),
            "text": raw_table["description"],
            "original": raw_table["original_id"],
            "edited": raw_table["edit_type"].mask(raw_table["is_original"], ""),
            "part": raw_table["part"],
            **{aspect: raw_table[f"{aspect}_aspect_majority"] for aspect in ASPECTS},
        }
    )
    table.attrs["scale"] = (1.0, 5.0)
    return table
