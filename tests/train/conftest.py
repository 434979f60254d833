import pytest

from mvtrack.simulate.scene import Cast, Recording, walkers


@pytest.fixture(scope="package")
def scene(tmp_path_factory):
    """Two small views of three people, 24 frames long."""
    rendered = walkers(3, Cast(people=3), Recording(seconds=3, fps=8, scale=0.3), kinds=("fixed", "fixed"))
    return rendered.save(tmp_path_factory.mktemp("scenes") / "yard")
