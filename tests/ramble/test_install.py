"""ramble as its users install it, run from outside the checkout."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_ramble_does_its_main_job(owner, tmp_path, source):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    wanted = ROOT if source == "wheel" else f"git+file://{ROOT}"
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, wanted], check=True)

    # The libraries are borrowed from this environment, by a path that does not bring the checkout with it.
    venv.create(tmp_path / "venv")
    (site,) = tmp_path.glob("venv/lib/python*/site-packages")
    subprocess.run(
        [*pip, "--python", tmp_path / "venv/bin/python", "install", "--no-deps", *tmp_path.glob("*.whl")], check=True
    )
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    def ramble(*arguments):
        env = {name: value for name, value in owner.env.items() if name != "PYTHONPATH"}
        command = [tmp_path / "venv/bin/ramble", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout

    assert "Filed 2 recordings" in ramble("run", ROOT / "examples")
    assert "coffee filters" in ramble("state") and "grandmother kept bees" in owner.journal()
