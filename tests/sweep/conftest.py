import pytest
from stand_in_cluster import FakeQueue
from support import ROOT, put_on_path


@pytest.fixture
def queue(monkeypatch, tmp_path):
    """Puts the stand-ins for srtctl and Slurm on PATH."""
    fake = FakeQueue(tmp_path / "queue")
    monkeypatch.setenv("QUEUE", str(fake.folder))
    put_on_path(monkeypatch, ROOT / "tests/sweep/bin", ROOT / "tests/sweep/fake_slurm")
    return fake
