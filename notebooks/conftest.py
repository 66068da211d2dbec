"""Configure the chapters as tests: set the kernel transport, and skip those whose data is unavailable."""

import json
import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from replicate.datasets.download import DataUnavailableError, fetch_dataset
from replicate.datasets.registry import get_dataset_source


def pytest_configure(config: pytest.Config) -> None:
    """Connect to kernels by Unix sockets, since kernels that start concurrently compete for TCP ports."""
    if config.getoption("nbval", False):
        from nbval import kernel

        socket_directory = TemporaryDirectory()
        config.add_cleanup(socket_directory.cleanup)
        socket_prefix = f"{socket_directory.name}/kernel"
        kernel.KernelManager = partial(kernel.KernelManager, transport="ipc", ip=socket_prefix)


def fetch_required_datasets(notebook_path: Path) -> None:
    """Fetch the data sets listed in a notebook's metadata, or raise `DataUnavailableError`."""
    notebook = json.loads(notebook_path.read_text("utf-8"))
    requirements = notebook["metadata"].get("replicate", {})
    for name in requirements.get("datasets", []):
        fetch_dataset(get_dataset_source(name, metadata=False))
    for name in requirements.get("metadata", []):
        fetch_dataset(get_dataset_source(name, metadata=True))


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Skip each notebook whose data is unavailable, or fail if REPLICATE_REQUIRE_DATA is set."""
    notebook_paths = {item.path for item in items if item.path.suffix == ".ipynb"}
    for path in sorted(notebook_paths):
        try:
            fetch_required_datasets(path)
        except DataUnavailableError as error:
            if os.environ.get("REPLICATE_REQUIRE_DATA"):
                raise pytest.UsageError(f"{path.name} cannot be rerun. {error}") from error
            reason = f"{path.name} was not rerun, and the book shows its stored outputs. {error}"
            for item in items:
                if item.path == path:
                    item.add_marker(pytest.mark.skip(reason))
