import pytest

from mvtrack.simulate.scene import Cast, Recording, walkers


@pytest.fixture(scope="session")
def scene():
    """Five people in two fixed views."""
    return walkers(3, Cast(people=5), Recording(seconds=7, fps=10), ("fixed", "fixed"))


@pytest.fixture(scope="session")
def saved(scene, tmp_path_factory):
    return scene.save(tmp_path_factory.mktemp("scene"), videos=False)


@pytest.fixture(scope="session")
def surveyed(saved):
    """The arguments of a quick run with the true rig."""
    return "live", saved / "det", "--rig", saved / "rig.json", "--fps", 10, "--fast"
