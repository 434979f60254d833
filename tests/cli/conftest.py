import pytest

from mvtrack.simulate.scene import Recording, walkers


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """Two small fixed views of eight people: 40 frames at 10 fps, with gt/ and det/."""
    recording = Recording(seconds=4, fps=10, scale=0.4)
    return walkers(1, recording=recording, kinds=("fixed", "fixed")).save(tmp_path_factory.mktemp("scene"))


@pytest.fixture
def boxes(tmp_path):
    """Writes a folder of MOT files, given as text by view."""

    def write(**views):
        (folder := tmp_path / "boxes").mkdir()
        for name, text in views.items():
            (folder / f"{name}.txt").write_text(text)
        return folder

    return write
