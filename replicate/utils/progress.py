"""Progress bars."""

import multiprocessing
import os
from collections.abc import Iterable

from tqdm import tqdm

DISPLAY_DELAY_SECONDS = 2  # a loop that ends sooner shows no progress bar


def track_progress(steps: Iterable[object] | None, label: str, **options: object) -> tqdm:
    """Wrap `steps` in a progress bar on standard error, passing `options` to tqdm.

    The bar is disabled in worker processes, and if the environment variable REPLICATE_QUIET is set.
    """
    is_disabled = bool(os.environ.get("REPLICATE_QUIET") or multiprocessing.parent_process())
    return tqdm(steps, desc=label, delay=DISPLAY_DELAY_SECONDS, leave=False, disable=is_disabled, **options)
