"""The names and top words of aspects that are renamed, merged or dropped."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain, zip_longest

from replicate.models.aspects.naming import TOP_WORD_COUNT


def resolve_new_names(names: list[str], new_names: Mapping[str, str | None]) -> dict[str, str]:
    """Validate `new_names`, and return the final name of each aspect that is not dropped."""
    for name, new_name in new_names.items():
        if name not in names:
            raise ValueError(f"There is no aspect {name!r}. The aspects are {names}.")
        if new_name is not None and not (isinstance(new_name, str) and new_name.strip()):
            raise ValueError(
                f"The new name of {name!r} must be a non-empty string or None; got {new_name!r}."
            )
    return {name: new_name for name in names if (new_name := new_names.get(name, name)) is not None}


def merge_words(named_word_lists: Iterable[tuple[str, list[str]]]) -> dict[str, list[str]]:
    """Return the top words under each name. Those of lists that share a name alternate."""
    word_lists = defaultdict(list)
    for name, words in named_word_lists:
        word_lists[name].append(words)
    return {
        name: [word for word in dict.fromkeys(chain(*zip_longest(*lists))) if word][:TOP_WORD_COUNT]
        for name, lists in word_lists.items()
    }
