import pytest

from device.alerts.notify import courier, pacing
from tests.support.receivers import Receiver


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(courier, "POLL_SECONDS", 0.03)
    for name in ("SHORTEST_SECONDS", "LONGEST_SECONDS", "REFUSING_SECONDS"):
        monkeypatch.setattr(pacing, name, 0.03)
