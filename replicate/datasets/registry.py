"""The name, URLs and digest of each public data set."""

import re
from dataclasses import dataclass
from pathlib import Path

AMAZON_URL = "https://mcauleylab.ucsd.edu/public_datasets/data/"
AMAZON_2014_MIRROR_URL = "https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/"
LARA_URL = "https://github.com/redris96/LARA/archive/2ba6fe898d14e2c927d1b993e34102b0ef81395c.tar.gz"
LARA_FILE = "tripadvisor/lara-tripadvisor.tar.xz"
CEBAB_FILE = "cebab/CEBaB-v1.1.zip"
CEBAB_URL = "https://github.com/CEBaBing/CEBaB/raw/40e68518fe66a3b5e53b52741c5b180c8a096295/CEBaB-v1.1.zip"
OATS_URL = "https://github.com/RiTUAL-UH/OATS-ABSA/raw/2089631462f06fc0d0ac07186fa65236e19784ce/data/"
CORNAC_URL = "https://static.preferred.ai/cornac/datasets/"

#: SHA-256 of a gzip file's decompressed content, since mirrors compress differently, or of the file itself.
DIGESTS = {
    CEBAB_FILE: "afe8ebcb5d18f33297512cd5c7e05f1590b82fb0683367042454c3eda7d5c6ae",
    "ratings/amazon_digital_music.zip": "e27a68db7053415baa7756fe3b1c0768046e971b1b85ed9712a4cbf53ea7feb2",
    "ratings/amazon_toy.zip": "1438e5bd1bd10b437b1c3e4d974a8b356802a8091ac856851286bf53fedeb28d",
    "amazon2014/reviews_Musical_Instruments_5.json.gz": (
        "8e1aaab451ba61484dfe393f53d11886246bc426c7046b180b62352580f68c1d"
    ),
    "amazon2014/meta_Amazon_Instant_Video.json.gz": (
        "a9f2a69de5fedb81789d927b533daf58c9379be605c430a9fa9e85275b900ba7"
    ),
    "amazon2018/Magazine_Subscriptions_5.json.gz": (
        "2092c2821ab8c720988443f1a1a2e203e6339595daa0f7bc1ca190e9181d7e7d"
    ),
    "amazon2018/Gift_Cards_5.json.gz": "9a712964d5f4d6d6ce905efc63dd41fe1309dd02a6daa4e7e0570725a44261cf",
    "amazon2018/meta_Gift_Cards.json.gz": "538994d5d15bef85a2d5a81ce79becff140719cdc6394a46e4b934cf63e09acf",
    "amazon2018/Appliances_5.json.gz": "86b193bf5338cf5818f97b7bd90a8df68059d6534555de711ae265e5fc4187c1",
    "amazon2023/Subscription_Boxes.jsonl.gz": (
        "52e08112faa2b8769b35d364cbd3b8ac674ddd56621b171e7531a5a2071f460f"
    ),
    "oats/Hotels_corr.xml": "fec1c10833f93fdfc499fe57aab621ab376477b980ca16f0db3e55218aa80c65",
    "oats/Coursera.xml": "5d78a362311a756ee6eee11eee17b839158ee9579a3ad8b960bbcde22081315b",
    "oats/Amazon_FF.xml": "2f7a0c2cb1d48a80b9222232de6240148defa4cf137cabf9acbee9814722f923",
    LARA_FILE: "0d5283ddf62f831853eaa378f0f0d04b680e4f0dc6cf6a61ef036e4bc7ec2987",
}


@dataclass(frozen=True)
class DatasetSource:
    """A data set's file, and the URLs to download it from, in order of preference."""

    file: str  # relative to a data directory
    urls: tuple[str, ...] = ()


_LARA_SUBSETS = ("all", "sub-ratings", "sample-20k", "named-authors", "repeat-authors")
NAMED_SOURCES = {
    **{f"tripadvisor/{subset}": DatasetSource(LARA_FILE, (LARA_URL,)) for subset in _LARA_SUBSETS},
    "tripadvisor/kaggle-first-2561": DatasetSource("tripadvisor/kaggle-first-2561-rows.csv.gz"),
    "ratings/Digital_Music": DatasetSource(
        "ratings/amazon_digital_music.zip", (CORNAC_URL + "amazon_digital_music/rating.zip",)
    ),
    "ratings/Toys": DatasetSource("ratings/amazon_toy.zip", (CORNAC_URL + "amazon_toy/rating.zip",)),
    "cebab": DatasetSource(CEBAB_FILE, (CEBAB_URL,)),
    "oats/hotels": DatasetSource("oats/Hotels_corr.xml", (OATS_URL + "hotels/quads/Hotels_corr.xml",)),
    "oats/courses": DatasetSource("oats/Coursera.xml", (OATS_URL + "coursera/quads/Coursera.xml",)),
    "oats/food": DatasetSource("oats/Amazon_FF.xml", (OATS_URL + "amazon_ff/quads/Amazon_FF.xml",)),
}


def _get_amazon_url_path(release: str, category: str, metadata: bool) -> str:
    """Return the path, relative to AMAZON_URL, of a category's reviews or item metadata."""
    full_category = category.removesuffix("_5")  # a 5-core has no metadata file of its own
    if metadata:
        return {
            "amazon2014": f"amazon/categoryFiles/meta_{full_category}.json.gz",
            "amazon2018": f"amazon_v2/metaFiles2/meta_{full_category}.json.gz",
            "amazon2023": f"amazon_2023/raw/meta_categories/meta_{full_category}.jsonl.gz",
        }[release]
    directory_2018 = "categoryFiles" if category == full_category else "categoryFilesSmall"
    return {
        "amazon2014": f"amazon/categoryFiles/reviews_{category}.json.gz",
        "amazon2018": f"amazon_v2/{directory_2018}/{category}.json.gz",
        "amazon2023": f"amazon_2023/raw/review_categories/{category}.jsonl.gz",
    }[release]


def get_dataset_source(name: str, metadata: bool = False) -> DatasetSource:
    """Return the source of a data set's reviews or, with `metadata`, of its item metadata."""
    if not metadata and name in NAMED_SOURCES:
        return NAMED_SOURCES[name]
    match = re.fullmatch(r"(amazon(?:2014|2018|2023))/(\w+)", name)
    if not match:
        amazon_names = "amazon2014/, amazon2018/ or amazon2023/ followed by a category"
        if metadata:
            raise ValueError(f"There is no item metadata for {name!r}. Names are {amazon_names}.")
        raise ValueError(
            f"There is no data set {name!r}. Names are simulated, simulated/hotels, "
            f"{', '.join(NAMED_SOURCES)}, and {amazon_names}."
        )
    release, category = match.groups()
    url_path = _get_amazon_url_path(release, category, metadata)
    file_name = Path(url_path).name
    urls = [AMAZON_URL + url_path]
    if release == "amazon2014":
        urls.append(AMAZON_2014_MIRROR_URL + file_name)
    return DatasetSource(f"{release}/{file_name}", tuple(urls))
