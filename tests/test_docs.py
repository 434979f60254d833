import re
from pathlib import Path

import pytest

import mvtrack

ROOT = Path(__file__).parent.parent
PACKAGE = Path(mvtrack.__file__).parent  # the wheel is tested where there is no source
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "weights/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path.replace("../mvtrack", str(PACKAGE)) if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_contributors_page_names_files_that_exist():
    paths = set(re.findall(r"`([\w/]+(?:\.py|/))`", prose_of(ROOT / "docs/contributing.md"))) - {"data/"}
    assert len(paths) > 20
    places = {path: (PACKAGE / path.removeprefix("mvtrack/"), ROOT / path) for path in paths}
    assert not [path for path, either in places.items() if not any(place.exists() for place in either)]


def test_the_readme_maps_every_package():
    named = set(
        re.findall(r"\b(\w+)/", (ROOT / "README.md").read_text(encoding="utf-8").split("## The code")[1])
    )
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= named
