import os

import pytest
from compatibility.model_cases import ENCODER

import replicate as rp


@pytest.fixture(scope="session")
def encoder():
    """Skip the test if the encoder cannot be loaded, unless REPLICATE_REQUIRE_ENCODER is set."""
    try:
        rp.Aspects(encoder=ENCODER).fit(rp.simulate_hotels(250)[0])
    except ValueError as error:
        if os.environ.get("REPLICATE_REQUIRE_ENCODER") or "encoder" not in str(error):
            raise
        pytest.skip(str(error))
