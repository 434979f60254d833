import logging
import re
import shutil
import urllib.error
import urllib.request
from contextlib import closing
from itertools import islice

import cv2
import numpy as np
import pytest

from mvtrack import api
from mvtrack.io.video.view import open_view
from mvtrack.live.live_run import run_live

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture
def served(caplog):
    caplog.set_level(logging.INFO, "mvtrack")
    return lambda: re.findall(r"http://127\.0\.0\.1:\d+/", caplog.text)[-1]


def test_blur_hides_detections_that_have_no_id(example, served):
    detail, person = {}, api.read_mot(example / "det/pole.txt")
    left, top, right, bottom = person[(person.frame == 2) & (person.label == 1)].xyxy[0].astype(int)
    for blur in (False, True):
        detecting = api.Detecting(detections=example / "det", min_score=2)
        with closing(
            run_live([str(example / "pole.mp4")], None, detecting, fast=True, port=0, blur=blur)
        ) as run:
            assert not [*islice(run, 2)][-1].targets
            data = np.frombuffer(OPENER.open(served() + "views/pole").read(), np.uint8)
            with pytest.raises(urllib.error.HTTPError, match="403"):
                OPENER.open(urllib.request.Request(served() + "state", headers={"Host": "example.com"}))
        picture = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)
        scale = picture.shape[1] / open_view(example / "pole.mp4", "pole").size[0]
        crop = picture[int(top * scale) : int(bottom * scale), int(left * scale) : int(right * scale)]
        detail[blur] = cv2.Laplacian(crop, cv2.CV_32F).std()
    assert detail[True] < detail[False] / 3


def test_the_page_shows_the_views_and_the_map(saved, served, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    name = "<b>&#1"
    shutil.copy(saved / "det/view1.txt", tmp_path / f"{name}.txt")
    (tmp_path / "rig.json").write_text((saved / "rig.json").read_text().replace("view1", name))
    run = run_live([str(tmp_path)], linking=api.Linking(fps=10, rig=tmp_path), fast=True, port=0)
    with playwright.sync_playwright() as driver, closing(run):
        page, faults = driver.chromium.launch(executable_path=CHROMIUM).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        step = next(run)
        page.goto(served())
        page.get_by_text(f"{len(step.targets)} in view").wait_for()
        next(run)
        page.get_by_text(f"{name} · frame 2").wait_for()
        assert page.evaluate("document.images[0].decode().then(() => document.images[0].naturalWidth)")
        assert page.get_by_text(f"the ground of {name}").count() == 1
        run.close()
        page.get_by_text("The run has ended.").wait_for()
    assert not faults
