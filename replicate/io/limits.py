"""Limits that stop a small file from exhausting memory."""

#: The most columns in a sheet or batch.
MAX_COLUMNS = 10_000
#: A sheet or batch may have this many cells, empty ones included, and this many more per filled cell.
BASE_CELL_LIMIT = 2_000_000
MAX_CELLS_PER_FILLED_CELL = 50
#: A file may decompress to this many bytes, and this many more per compressed byte.
BASE_DECOMPRESSED_LIMIT = 10_000_000
MAX_COMPRESSION_RATIO = 100


def check_cell_count(row_count: int, column_count: int, filled_count: int) -> None:
    """Raise if a table is too large for its filled cells. Storage is dense, so empty cells take memory."""
    max_cells = BASE_CELL_LIMIT + MAX_CELLS_PER_FILLED_CELL * filled_count
    if column_count > MAX_COLUMNS or row_count * column_count > max_cells:
        raise ValueError(
            f"its {row_count:,} rows and {column_count:,} columns exceed the limit of {MAX_COLUMNS:,} "
            f"columns or {max_cells:,} cells. Delete any cells outside the table."
        )


def check_decompressed_size(decompressed_size: int, compressed_size: int) -> None:
    """Raise if a file decompresses to too many bytes for its compressed size."""
    if decompressed_size > BASE_DECOMPRESSED_LIMIT + MAX_COMPRESSION_RATIO * compressed_size:
        raise ValueError(
            f"its decompressed size exceeds the limit of {BASE_DECOMPRESSED_LIMIT:,} bytes plus "
            f"{MAX_COMPRESSION_RATIO} times its {compressed_size:,} bytes. Decompress it first."
        )
