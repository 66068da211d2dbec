import os
import shutil

import pytest
from hypothesis import settings

import replicate as rp
from replicate.datasets.download import DataUnavailableError

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")
os.environ["REPLICATE_QUIET"] = "1"

BROWSER_COMMANDS = ["chromium", "chromium-browser", "google-chrome"]


@pytest.fixture(scope="session")
def reviews():
    """A small simulated table. Tests must not mutate it."""
    table, _ = rp.simulate(60, 150, 8, opinions=0.2, seed=1)
    return table


@pytest.fixture(scope="session")
def real():
    """A loader of real data sets. It skips the test if one is unavailable, unless REPLICATE_REQUIRE_DATA."""

    def load_or_skip(name):
        try:
            return rp.load_dataset(name)
        except DataUnavailableError as error:
            if os.environ.get("REPLICATE_REQUIRE_DATA"):
                raise
            pytest.skip(str(error))

    return load_or_skip


@pytest.fixture(scope="session")
def browser():
    """Chromium or Chrome under Playwright. Skips if neither is found, unless REPLICATE_REQUIRE_BROWSER."""
    from playwright.sync_api import sync_playwright

    installed_commands = [command for command in BROWSER_COMMANDS if shutil.which(command)]
    if not installed_commands:
        message = f"This test needs a browser, and none of {BROWSER_COMMANDS} is on PATH. Install chromium."
        if os.environ.get("REPLICATE_REQUIRE_BROWSER"):
            pytest.fail(message)
        pytest.skip(message)
    path = shutil.which(installed_commands[0])
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as chromium:
        yield chromium
