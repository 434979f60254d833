import shlex
import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from mvtrack import api
from mvtrack.io.zones import read_zones
from mvtrack.report.page import write_page

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def opened():
    """Opens a page, and afterwards checks that it raised no error and asked for nothing."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")

    @contextmanager
    def open_page(path, **options):
        page, faults = browser.new_page(offline=True, **options), []
        page.set_default_timeout(30_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
        page.goto(path.as_uri())
        yield page
        page.close()
        assert not faults

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        yield open_page


def click(page, surface, *shares):
    """At places given as shares of a picture's width and height."""
    page.locator(surface).evaluate("(picture) => picture.scrollIntoView({block: 'end'})")
    box = page.locator(surface).bounding_box()
    for x, y in shares:
        page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])


def save(page, button, folder):
    with page.expect_download() as download:
        page.get_by_text(button).click()
    download.value.save_as(folder / download.value.suggested_filename)
    return folder / download.value.suggested_filename


def test_playing_choosing_and_drawing_give_what_the_commands_take(opened, mvtrack, finished, out, tmp_path):
    truth = api.read_result(finished)
    with opened(finished / "report.html") as page:
        page.locator("#time").fill("1")
        dots = page.locator(".targets g").evaluate_all(
            "gs => gs.map(g => [g.dataset.id, ...['cx', 'cy'].map(a => g.children[1].getAttribute(a))])"
        )
        ground, dots = page.evaluate("data.maps[0]"), np.array(sorted(dots), float)
        now = truth.ground[truth.ground.frame == 11]
        assert dots[:, 0].tolist() == now.id.tolist()
        assert ground["corner"] + dots[:, 1:] * [1, -1] * ground["scale"] == pytest.approx(now.xy, abs=0.05)
        page.click("#play")
        page.wait_for_selector(".targets [data-id='9']", state="attached")

        page.get_by_text("Doubtful").click()
        assert page.locator("article h3").all_inner_texts() == [
            "2 person may go on as 9",
            "9 person may be 2 again",
        ]
        for selector in ("#id2 h3", "#id9 h3", "#merge"):
            page.click(selector)
        page.evaluate("location.hash = 'id4'")
        page.wait_for_selector("#id4[aria-checked=true]")
        page.evaluate("play(false), seek(3)")
        page.click("#split")
        command = shlex.split(page.inner_text("#command"))
        assert command == ["mvtrack", "edit", str(finished), "--merge", "2,9", "--split", "4@31"]
        mvtrack("edit", out, *command[3:])

        page.get_by_text("Mark points").click()
        camera, shares = truth.rig.cameras["view2"], [(0.2, 0.6), (0.8, 0.6), (0.7, 0.9), (0.3, 0.9)]
        for share in shares:
            click(page, "[data-view='1']", share)
            for metres in camera.to_ground(np.multiply(share, camera.size)):
                page.keyboard.insert_text(f"{metres:.3f}".replace(".", ","))
                page.keyboard.press("Tab")
        points = np.loadtxt(save(page, "Save view2.csv", tmp_path), delimiter=",", skiprows=1)
        assert camera.project(np.insert(points[:, 2:], 2, 0, axis=1))[0] == pytest.approx(
            points[:, :2], abs=0.6
        )

        page.get_by_text("Draw a line").click()
        click(page, "[data-map='0']", (0.25, 0.25), (0.75, 0.25))
        page.get_by_text("Draw an area").click()
        click(page, "[data-view='0']", (0.002, 0.5), (0.5, 0.5), (0.5, 0.9), (0.002, 0.5))
        page.locator("#zones select").last.select_option("ignore")
        gate, _, line, area = read_zones(save(page, "Save zones.geojson", tmp_path))
    assert gate.name == "gate" and (area.view, area.role, line.view) == ("view1", "ignore", None)
    assert line.outlines[0][:, 0] == pytest.approx(
        ground["corner"][0] + np.array([250, 750]) * ground["scale"], abs=0.06
    )
    assert area.outlines[0][:2] == pytest.approx(
        np.array([[0, 0.5], [0.5, 0.5]]) * truth.views[0].size, abs=0.6
    )


def test_it_reads_without_scripts(opened, finished):
    with opened(finished / "report.html", java_script_enabled=False) as page:
        assert page.locator("article:visible").count() == 9 and not page.locator("button:visible").count()
        assert page.locator(".paths path").count() and "gate" in page.inner_text(".totals")


def test_names_stay_text_and_thousands_of_identities_are_shown_a_few_at_a_time(opened, finished, tmp_path):
    name = '</noscript></article></script><img src=x onerror="console.log(1)">'
    result, ids = api.read_result(finished), np.arange(1, 5001)
    boxes = api.Boxes.of(ids, [[5, 5, 20, 40]] * len(ids), id=ids)
    view = replace(result.views[0], name=name, boxes=boxes, times=ids / 10, source=None)
    zones = [replace(zone, name=name, view=name) for zone in result.counts.zones]
    write_page(api.Result([view], {}, [], counts=api.Counts(zones)), tmp_path / "report.html")
    with opened(tmp_path / "report.html") as page:
        assert page.locator("article").count() == 24
        page.fill("#search", "4321")
        assert page.inner_text("#id4321 .lane span") == name
        page.get_by_text("Draw a line").click()
        assert page.locator("#zones input").first.input_value() == name and not page.locator("img").count()
