import pytest

import replicate as rp


@pytest.fixture
def read_content(tmp_path):
    """A function that writes text or bytes to a file, and reads the file with `read_reviews`."""

    def write_and_read(content, file_name="reviews.csv", **options):
        path = tmp_path / file_name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return rp.read_reviews(path, **options)

    return write_and_read
