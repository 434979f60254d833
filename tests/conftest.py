import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mvtrack.cli import app

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MVTRACK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real footage and outside tools' values, which is not part of the project."""
    folder = Path(os.environ.get("MVTRACK_DATA", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("set MVTRACK_DATA to the folder that holds data/ and expected/")
    return folder


@pytest.fixture(scope="session")
def example():
    return ROOT / "examples" / "plaza"


@pytest.fixture(scope="session")
def mvtrack():
    """Runs the command line, checks its exit status, and returns its `stdout` and `stderr`."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("no CUDA device")


@pytest.fixture
def in_files(monkeypatch):
    """Makes small tables take the way of those that are too large for the memory."""
    monkeypatch.setattr("mvtrack.spool.HELD", 2000)
    monkeypatch.setattr("mvtrack.spool.BLOCK", 157)
