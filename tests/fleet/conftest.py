import pytest

from tests.fleet.parts import SimulatedFleet


@pytest.fixture
def fleet(tmp_path):
    with SimulatedFleet(tmp_path) as simulated:
        simulated.settle()
        yield simulated
