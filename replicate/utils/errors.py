"""Errors whose advice names an option, which each interface spells in its own way."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Option(str):
    """The name of a keyword argument, such as "rating_map", as one part of an `OptionError`'s message."""


class OptionError(ValueError):
    """An error in the input that an option can resolve.

    Its arguments are the parts of its message, in order: plain strings and `Option` names.
    """

    def format_message(self, format_option: Callable[[str], str]) -> str:
        """Join the parts, with each option's name spelled by `format_option`."""
        return "".join(format_option(part) if isinstance(part, Option) else part for part in self.args)

    def __str__(self) -> str:
        return self.format_message("`{}`".format)


@contextmanager
def prefix_errors(*prefix_parts: str) -> Iterator[None]:
    """Re-raise a `ValueError` or `LookupError` as a `ValueError` whose message starts with `prefix_parts`.

    Every `Option` in the prefix or in the original error is preserved.
    """
    try:
        yield
    except (ValueError, LookupError) as error:
        message_parts = error.args if isinstance(error, OptionError) else [str(error)]
        parts = [*prefix_parts, *message_parts]
        if any(isinstance(part, Option) for part in parts):
            raise OptionError(*parts) from None
        raise ValueError("".join(parts)) from None
