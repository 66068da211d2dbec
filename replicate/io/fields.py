"""The fields of a review, which are the canonical columns, and the names that files give them."""

import re
from functools import lru_cache
from typing import NamedTuple

#: Each field's normalized column names, in space-separated groups. An earlier group takes precedence.
FIELD_NAMES = {
    "user": [
        "user userid reviewerid customerid authorid memberid gplususerid userkey consumerid",
        "username reviewer customer reviewsusername reviewerusername revieweremail customeremail email",
        "reviewername customername profilename displayname",
        "author authorname",
    ],
    "item": [
        "parentasin",
        "item itemid asin productid businessid gmapid gplusplaceid placeid hotelid listingid movieid bookid "
        "clothingid appid asins",
        "sku productsku producthandle",
        "product productname producttitle itemname hotel hotelname restaurant business businessname",
    ],
    "item_name": [
        "itemname productname producttitle hotelname businessname restaurantname placename appname "
        "booktitle movietitle product hotel restaurant business"
    ],
    "rating": [
        "rating overall stars star starrating score ratings reviewrating reviewsrating reviewscore "
        "reviewerscore reviewstars overallrating userrating sterne bewertungssterne"
    ],
    "text": [
        "text reviewtext review reviewbody reviewstext reviewcontent body content comment comments reviews",
        "feedback feedbacktext commentcontent verifiedreviews",
    ],
    "time": [
        "time timestamp unixreviewtime",
        "date reviewdate reviewsdate reviewtime datetime createdat created datecreated publishedat at "
        "publisheddate feedbackdate submittedat",
    ],
}
#: Added to the rank of a nested name, so that every top-level name takes precedence.
_NESTED_RANK_OFFSET = 10
#: The number of column names whose results are memoized.
_CACHE_SIZE = 1 << 16
#: Nested objects that describe something other than the review, such as the owner's reply.
_UNRELATED_OBJECT_PATTERN = "(?i)parent|repl|respon|owner"


class FieldMatch(NamedTuple):
    """The field that a column name suggests, or "" for none, and its rank. The lowest rank wins."""

    field: str
    rank: int


_NO_MATCH = FieldMatch("", 0)
#: Built in reverse, so that a name listed under two fields matches the earlier one.
_MATCH_BY_NAME = {
    name: FieldMatch(field, rank)
    for field in reversed(FIELD_NAMES)
    for rank, group in enumerate(FIELD_NAMES[field])
    for name in group.split()
}


@lru_cache(_CACHE_SIZE)
def normalize_name(column_name: str) -> str:
    """Case-fold a column name, and remove its spaces and punctuation."""
    return re.sub(r"[\W_]+", "", column_name.casefold())


@lru_cache(_CACHE_SIZE)
def match_field(column_name: str) -> FieldMatch:
    """Look up a column name in `FIELD_NAMES`. A dotted name also matches by its last components."""
    column_name = re.sub(r"\(.*\)", "", column_name)  # as in "Rating (1-5)"
    if match := _MATCH_BY_NAME.get(normalize_name(column_name)):
        return match
    *parents, leaf = column_name.split(".")
    if not parents or re.search(_UNRELATED_OBJECT_PATTERN, ".".join(parents)):
        return _NO_MATCH
    for suffix in (parents[-1] + leaf, leaf):
        if match := _MATCH_BY_NAME.get(normalize_name(suffix)):
            return FieldMatch(match.field, match.rank + _NESTED_RANK_OFFSET)
    return _NO_MATCH
