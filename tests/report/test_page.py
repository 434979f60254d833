import base64
import re
from collections import Counter
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

from mvtrack.boxes import FILLED_SCORE, Boxes
from mvtrack.classes import PERSON
from mvtrack.geometry.rig import Rig
from mvtrack.io.video.view import View
from mvtrack.report.page import cards, thumbnails, write_page
from mvtrack.tables import PairLink, Result

BOX = [20, 20, 50, 100]


@pytest.fixture
def page(tmp_path):
    def write(views, links=(), timings=None, notes=None):
        write_page(Result(views, {}, links, timings or {}, Rig(notes=notes or {})), tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


def card(html, identity):
    return re.search(rf'id="id{identity}".*?</article>', html, re.DOTALL)[0]


def images(html):
    encoded = re.findall(r'src="data:image/jpeg;base64,([^"]*)"', html)
    return [
        cv2.imdecode(np.frombuffer(base64.b64decode(e), np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
        for e in encoded
    ]


def test_pairs_have_their_link_offset_and_advice(view, page):
    links = [
        PairLink("a", "b", True, 0.93, "upright", offset=-1.5),
        PairLink("b", "c", True, 0.8, "upright"),
        PairLink("a", "c", False, 0.2, "upright"),
        PairLink("a", "d", False, 0.0, "upright", reason="Try a larger --max-offset."),
    ]
    html = page(
        [view(name) for name in "abcd"], links, {"observe": 12.5}, dict.fromkeys("cd", "it was moved")
    )
    assert "upright" not in html and html.index("<h2>Identities") < html.index("<h2>Time taken")
    for text in (
        "eye level",
        "c, d: it was moved",
        "a started 1.50 s later",
        "0.93",
        "Try a larger <code>--max-offset.",
        ">a, b, c<",
        "12.50 s",
    ):
        assert text in html
    pills = Counter(re.findall(r'class="pill[^>]*>([^<]*)', html))
    assert pills == {"linked": 2, "through other views": 1, "not linked": 1}
    assert "Nothing was tracked" in html


def test_timelines_share_one_clock_and_show_gaps_and_filled_boxes(view, page):
    early = Boxes.of([1, 2, 3, 8], [BOX] * 4, id=5, score=[1, FILLED_SCORE, 1, 1], label=PERSON)
    html = page([view("a", early), view("b", Boxes.of(1, BOX, id=5, label=PERSON), start=1)])
    assert re.findall(r' d="([^"]*)"', card(html, 5)) == [
        *("M0 0h30M70 0h10", "M0 0h10M20 0h10M70 0h10"),
        *("M100 0h10", "M100 0h10"),
    ]
    assert "person" in card(html, 5)


def test_names_stay_text_and_nothing_is_fetched(view, page):
    name = '"><script src=//x>{{1+1}}é\udcff'
    boxes, tags, texts = Boxes.of(1, BOX, id=1), [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = (
        lambda tag, pairs: tags.append((tag, dict(pairs))),
        texts.append,
    )
    link = PairLink(name, "b", False, 0, name, reason=name)
    parser.feed(page([view(name, boxes), view("b", boxes)], [link], {name: 0}))
    assert name.replace("\udcff", "?") in texts
    assert [tag for tag, attributes in tags if tag in ("script", "link") or "src" in attributes] == [
        "script"
    ] * 2


def test_thumbnails_show_their_own_target(view, page):
    image = np.zeros((180, 320, 3), np.uint8)
    image[20:100, 20:50], image[100:, 280:] = (255, 0, 0), (0, 0, 255)
    boxes = Boxes.of([3, 3, 4], [BOX, [280, 100, 340, 200], [-90, -90, -80, -89.9]], id=[1, 2, 3])
    html = page([view(boxes=boxes, images=[image] * 10)])
    middles = [shot[36, shot.shape[1] // 2] for i in (1, 2) for shot in images(card(html, i))]
    assert np.array(middles) == pytest.approx(np.array([[255, 0, 0], [0, 0, 255]]), abs=12)


def test_thumbnails_keep_to_their_share_of_the_decoding(view, page, monkeypatch):
    monkeypatch.setattr(thumbnails, "BUDGET_PIXELS", (0, np.inf))
    frames = np.arange(1, 1001)
    boxes = Boxes.of(frames, [[8, 8, 16, 24]] * 1000, id=1 + frames // 100)
    filmed = view(boxes=boxes, frames=1000, size=(32, 32), images=np.zeros((1000, 32, 32, 3), np.uint8))
    asked, read = [], View.read
    monkeypatch.setattr(View, "read", lambda self, frames, size: asked.extend(frames) or read(self, frames))
    html = page([filmed])
    deepest = dict(divmod(frame - 1, 250) for frame in asked)  # x264 puts a keyframe every 250 frames
    assert sum(deepest.values()) <= 100
    assert sum(bool(images(card(html, identity))) for identity in range(1, 11)) >= 4


def test_past_its_limit_the_page_has_the_identities_seen_longest(view, page, monkeypatch):
    monkeypatch.setattr(cards, "MAX_LANES", 100)
    ids = np.r_[np.arange(1, 9000), np.full(50, 9000)]
    boxes = Boxes.of(np.arange(len(ids)) * 10 + 1, [BOX] * len(ids), id=ids)
    html = page([view(name, boxes, frames=108_000, fps=30) for name in "ab"])
    assert html.count('class="lane"') == 100
    assert "lists all 9,000" in html
    assert card(html, 9000)
    assert len(html) < 1e6


def test_the_views_show_one_moment_at_which_all_record(view, page):
    boxes = Boxes.of([2, 2, 8], [BOX] * 3, id=[1, 2, 3])
    html = page([view("a", boxes), view("b", start=0.5, fps=20)])
    assert re.findall(r">frame (\d+)<", html) == ["8", "5"]


def test_scraps_and_long_absences_are_doubtful(view, page):
    frames = np.r_[1:100, 50:53, 1:20, 150:170]
    ids = np.repeat([1, 2, 3], [99, 3, 39])
    html = page([view(boxes=Boxes.of(frames, BOX + ids[:, None] * [80, 0, 80, 0], id=ids), frames=200)])
    doubts = [re.findall(r'pill bad">([^<]*)', card(html, identity)) for identity in (1, 2, 3)]
    assert doubts == [[], ["seen for under a second"], ["back at 0:14.9 after 13 s unseen"]]
