"""The separator and the quoting rule of a delimited file, and the rows that are well formed under them."""

import csv
import re
from dataclasses import dataclass
from itertools import islice

from replicate.io.columns import ReadOptions
from replicate.io.header import MAX_HEADER_ROW, find_header

_SEPARATORS = [",", ";", "\t", "|"]
#: A line of user, item, rating and optional time, separated by "::" or a space, as in MovieLens.
_RATINGS_LINE_PATTERN = r"[^\s,]+(?P<separator>::| )[^\s,]+(?P=separator)[\d.]+((?P=separator)\d+)?\n"
#: The parsers take one-character delimiters, so "::" is replaced with the ASCII unit separator.
_UNIT_SEPARATOR = "\x1f"
#: The number of leading bytes from which the quoting rule is inferred.
_QUOTING_SAMPLE_SIZE = 1 << 20
#: One cell under each quoting rule. `"So" bad` is a valid cell under "double", since it ends on its line.
_CELL_PATTERNS = {
    "double": r'(?> *+"[^"]*+(?:""[^"]*+)*+" *(?=[<SEP>\n])|"[^"\n]*+"(?!")[^<SEP>\n]*|(?! *")[^<SEP>\n]*)',
    "backslash": r'(?>"(?:[^"\\]++|\\.)*+"|(?!")[^<SEP>\n]*)',
    "none": r"[^<SEP>\n]*+",
}
#: A quote that opens a cell and is open at the end of the line, where the next line does not look like prose.
_UNCLOSED_QUOTE_PATTERN = r'(?m)(^|<SEP>)"[^"\n]*\n(?!.*<SEP> )'


@dataclass(frozen=True)
class Dialect:
    """The layout of a delimited file."""

    separator: str
    has_space_after_separator: bool
    lines_before_data: int
    column_names: list[str]

    @property
    def delimiter(self) -> str:
        """The single character that stands for `separator` in the parsers' input."""
        return _UNIT_SEPARATOR if len(self.separator) > 1 else self.separator

    @property
    def column_count(self) -> int:
        """The number of cells in a full row."""
        return len(self.column_names)

    def format_pattern(self, template: str) -> str:
        """Replace "<SEP>" in a regular expression with the escaped delimiter."""
        return template.replace("<SEP>", f"\\{self.delimiter}")


def _score_separator(
    lines: list[str], separator: str, options: ReadOptions
) -> tuple[tuple[int, int], Dialect]:
    """Return a separator's counts of recognized column names and of full rows, and its dialect."""
    delimiter = separator[0]
    reader = csv.reader(
        (line.replace(separator, delimiter) for line in lines), delimiter=delimiter, skipinitialspace=True
    )
    rows = []
    cumulative_line_counts = [0]  # a quoted cell can span several lines
    for row in islice(reader, MAX_HEADER_ROW):
        rows.append(row)
        cumulative_line_counts.append(reader.line_num)
    rows_before_data, column_names = find_header(rows, options)
    lines_before_data = cumulative_line_counts[rows_before_data]
    has_space = lines_before_data > 0 and f"{separator} " in lines[lines_before_data - 1]
    recognized_count = sum(1 for name in column_names if options.get_field(name))
    full_row_count = sum(1 for row in rows if len(row) == len(column_names) and len(row) > 1)
    return (recognized_count, full_row_count), Dialect(separator, has_space, lines_before_data, column_names)


def infer_dialect(sample: str, options: ReadOptions) -> Dialect:
    """Return the dialect that gives the most recognized column names, and then the most full rows."""
    lines = [f"{line}\n" for line in sample.split("\n")]
    ratings_line = re.fullmatch(_RATINGS_LINE_PATTERN, lines[0])
    separators = [ratings_line["separator"]] if ratings_line else _SEPARATORS
    candidates = [_score_separator(lines, separator, options) for separator in separators]
    _, dialect = max(candidates, key=lambda candidate: candidate[0])
    return dialect


def measure_well_formed_prefix(data: bytes, dialect: Dialect, quotes: str) -> int:
    """Return the length in bytes of the longest prefix of `data` that consists of well-formed rows.

    A row may have too few cells, unless `quotes` is "none".
    """
    cell = _CELL_PATTERNS[quotes]
    max_separators = dialect.column_count - 1
    min_separators = max_separators if quotes == "none" else 0
    row = rf"{cell}(?:<SEP>{cell}){{{min_separators},{max_separators}}}<SEP>*\n"
    match = re.match(dialect.format_pattern(rf"(?s)(?:{row}|\n)*+").encode(), data)
    return match.end() if match else 0


def infer_quoting(data: bytes, dialect: Dialect) -> str:
    """Return the quoting rule that fits the start of `data`: "double", "backslash" or "none".

    Quotes are literal text if every line is a full row and a quote is malformed or open at a line's end.
    """
    if len(data) > _QUOTING_SAMPLE_SIZE:
        sample = data[: data.rfind(b"\n", 0, _QUOTING_SAMPLE_SIZE) + 1]
    else:
        sample = data + b"\n"
    prefix_lengths = {rule: measure_well_formed_prefix(sample, dialect, rule) for rule in _CELL_PATTERNS}
    if prefix_lengths["none"] == len(sample):
        unclosed_quote = re.search(dialect.format_pattern(_UNCLOSED_QUOTE_PATTERN).encode(), sample)
        if unclosed_quote or prefix_lengths["double"] < len(sample):
            return "none"
    if rb"\"" in sample and prefix_lengths["backslash"] >= prefix_lengths["double"]:
        return "backslash"
    return "double"
