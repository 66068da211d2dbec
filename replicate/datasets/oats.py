"""OATS (Chebolu et al. 2024): reviews with no ratings, whose sentences have aspect and polarity labels."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd


def _parse_review(review: ElementTree.Element) -> dict[str, object]:
    sentences = list(review.iter("sentence"))
    opinions = [
        {"sentence": index, "category": opinion.get("category"), "polarity": opinion.get("polarity")}
        for index, sentence in enumerate(sentences)
        for opinion in sentence.iter("Opinion")
    ]
    lines = [" ".join(sentence.findtext("text", "").split()) for sentence in sentences]
    return {"rating": np.nan, "text": "\n".join(lines), "opinions": opinions}


def read_oats(path: Path) -> pd.DataFrame:
    """Read one domain's XML file into a table with a row for each review.

    `text` has one sentence a line. Each of `opinions` has the index of its `sentence`, a `category` and a
    `polarity`.
    """
    table = pd.DataFrame(map(_parse_review, ElementTree.parse(path).iter("Review")))
    table.attrs["scale"] = (1.0, 5.0)
    return table
