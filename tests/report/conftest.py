import numpy as np
import pytest

import replicate as rp
from replicate.evaluate.report_tables import compute_report_tables

#: Transformations of a table of reviews after which no aspect can be ranked.
SIGNAL_REMOVERS = {
    "three rows": lambda table: table.head(3),
    "no text": lambda table: table.assign(text=""),
    "shuffled ratings": lambda table: table.head(180).assign(
        rating=np.random.default_rng(0).permutation(table["rating"][:180])
    ),
}


@pytest.fixture(scope="session")
def hotels():
    """Simulated hotel reviews. Tests must not modify them."""
    reviews, _ = rp.simulate_hotels(1500)
    return reviews


@pytest.fixture(scope="session", params=SIGNAL_REMOVERS)
def tables_without_signal(request, hotels):
    return compute_report_tables(SIGNAL_REMOVERS[request.param](hotels[:300]))


@pytest.fixture(scope="session")
def seeded_model():
    """An unfitted model with the simulator's three costly aspects, under fixed names."""
    return rp.Aspects(
        {
            "noise": ["noise", "loud", "music", "street"],
            "dirt": ["dirty", "carpet", "bathroom", "shower", "linen"],
            "staff": ["staff", "receptionist", "manager", "porter"],
        }
    )
