"""What every test gets: a home of its own, no Ollama, and downloaded models that are kept between runs."""

import os
import shutil
import socket
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent
CACHE = ROOT / ".tools" / "cache"

settings.register_profile("ramble", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("ramble")


def home_variables(home: Path) -> dict[str, str]:
    return {
        "HOME": str(home),
        "XDG_CONFIG_HOME": str(home / ".config"),
        "XDG_DATA_HOME": str(home / ".local/share"),
        "XDG_STATE_HOME": str(home / ".local/state"),
        "XDG_RUNTIME_DIR": str(home),
    }


def pytest_addoption(parser):
    parser.addoption("--require-programs", action="store_true", help="fail, not skip, when a system program is missing")


def pytest_configure(config):
    """Set before collection, because some libraries read the environment as they are imported."""
    for name in [name for name in os.environ if name.startswith(("RAMBLE_", "OLLAMA_", "RESTIC_", "JJ_"))]:
        del os.environ[name]
    home = tempfile.TemporaryDirectory(prefix="ramble-")
    nobody = socket.socket()  # Bound but not listening: a port that is ours and refuses.
    nobody.bind(("127.0.0.1", 0))
    config.add_cleanup(home.cleanup)
    config.add_cleanup(nobody.close)
    os.environ.update(
        home_variables(Path(home.name)),
        XDG_CACHE_HOME=str(CACHE),
        HF_HOME=str(CACHE / "huggingface"),
        OLLAMA_HOST=f"127.0.0.1:{nobody.getsockname()[1]}",
        GIT_CONFIG_NOSYSTEM="1",
        OPENBLAS_NUM_THREADS="1",
        ORT_DISABLE_TELEMETRY="1",
        TZ="Europe/Berlin",
    )
    time.tzset()


@pytest.fixture(autouse=True)
def home(monkeypatch):
    """Not under tmp_path, which is too long for a socket's name."""
    with tempfile.TemporaryDirectory(prefix="home-", ignore_cleanup_errors=True) as folder:
        for name, value in home_variables(Path(folder)).items():
            monkeypatch.setenv(name, value)
        yield Path(folder)


@pytest.fixture(scope="session")
def program(pytestconfig):
    """program("jj") is that program's path; without it the test skips, or fails under --require-programs."""

    def find(name: str) -> str:
        stop = pytest.fail if pytestconfig.getoption("--require-programs") else pytest.skip
        return shutil.which(name) or stop(f"needs the program {name}")

    return find


@pytest.fixture(scope="session")
def shared():
    """Real speech and recordings, which belong to others and so live outside the project."""
    folder = ROOT.parent / "shared"
    if not (folder / "speech").is_dir():
        pytest.skip("needs the real recordings in ../shared")
    return folder
