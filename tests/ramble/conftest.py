import pytest

from tests.ramble.harness import Owner


@pytest.fixture
def owner(tmp_path):
    (tmp_path / "inbox").mkdir()
    return Owner(tmp_path / "repo", tmp_path / "inbox")
