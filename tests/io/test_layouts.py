import json
from pathlib import Path

import pytest
from PIL import Image

from mvtrack.errors import InputError
from mvtrack.io.datasets.layouts import find_scenes, name_views, read_views
from mvtrack.io.folders import footage_in

ROW = "1,4,100,50,20,40"
XML = """<?xml version="1.0"?><annotations><track id="4" label="car">
<box frame="0" xtl="100" ytl="50" xbr="120" ybr="90" outside="0" occluded="1"/>
<box frame="1" xtl="100" ytl="50" xbr="120" ybr="90" outside="1" occluded="0"/>
</track></annotations>"""


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """Makes files in the working folder: empty ones by name, and others from a mapping."""
    monkeypatch.chdir(tmp_path)

    def make(*names, texts=None):
        for name, text in (dict.fromkeys(names, "") | (texts or {})).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)

    return make


def outline(path):
    return {scene.name: (list(scene.views), list(scene.truth_files)) for scene in find_scenes(Path(path))}


def test_scenes_of_videos_and_image_folders(tree):
    tree("all/a/cam10.MOV", "all/a/cam2.mp4", "all/a/cam3/1.jpg", "all/a/map.png", "all/a/._cam2.mp4")
    tree("all/a/gt/cam2.txt", "all/a/det/cam2.txt", "all/a/out/run.json", "all/a/out/plot.png")
    tree("all/b/gt/x.txt", "all/b/peer/x.txt", "all/notes.txt", "all/overview.png")
    assert outline("all") == {"a": (["cam2", "cam3", "cam10"], ["cam2"]), "b": ([], ["x"])}
    assert outline("all/a/gt") == {"a": ([], ["cam2"])}
    assert list(name_views([Path("all/a")])) == ["cam2", "cam3", "cam10"]
    assert name_views([Path("all/a/cam3")]) == {"cam3": Path("all/a/cam3")}
    with pytest.raises(InputError, match="no videos"):
        name_views([Path("all/b")])


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["b.mp4", "a é.mp4"], ["b", "a é"]),
        (["left/GOPR1.MP4", "right/gopr1.mp4", "c.mp4"], ["left_GOPR1", "right_gopr1", "c"]),
        (["left/DCIM/1.mp4", "right/DCIM/1.mp4"], ["left_1", "right_1"]),
        (["a.mp4", "a.mov"], ["a_mp4", "a_mov"]),
    ],
)
def test_views_get_names_that_differ(tree, paths, names):
    tree(*paths)
    assert name_views([Path(path) for path in paths]) == dict(zip(names, map(Path, paths), strict=True))


def test_a_view_given_twice_is_refused(tree):
    with pytest.raises(InputError, match="twice"):
        name_views([Path("a.mp4"), Path("a.mp4").absolute()])


def test_divotrack(tree, mvtrack):
    for view in ("test/Circle_View1", "test/Circle_View2", "test/Gate1_View1", "train/Circle_View1"):
        tree(f"D/images/{view}/img1/x_000001.jpg", texts={f"D/images/{view}/gt/gt.txt": f"{ROW},0,0,0\n"})
    views = ["Circle_View1", "Circle_View2"]
    assert outline("D/images/test")["Circle"] == (views, views)
    assert list(outline("D")) == ["test/Circle", "Gate1", "train/Circle"]
    assert name_views([Path("D/images/test", v) for v in views])[views[0]].name == "img1"
    with pytest.raises(InputError, match=r"2 scenes.*Circle_View1 D/images/test/Circle_View2"):
        name_views([Path("D/images/test")])

    tree(texts={f"crossmot/Circle/View{k}.txt": "1,9,100,50,120,90\n" for k in (1, 2)})
    run = mvtrack("evaluate", "D/images/test", "crossmot", "--read-as", "crossmot=corners", "--json")
    assert json.loads(run.stdout)["overall"]["mda"] == 1
    assert "no result for Gate1" in run.stderr


def test_divotrack_training_labels(tree):
    view = "train/Circle_View1/img1"
    tree(f"images/{view}/1.jpg", texts={f"labels_with_ids_cross_view/{view}/2.txt": "0 4 0.55 0.7 0.1 0.4\n"})
    for frame in (1, 2):
        Image.new("RGB", (200, 100)).save(f"images/{view}/{frame}.jpg")
    [scene] = find_scenes(Path())
    truth = scene.truth()["Circle_View1"]
    assert (truth.frame.tolist(), truth.id.tolist()) == ([2], [4])
    assert truth.xyxy[0].tolist() == pytest.approx([100, 50, 120, 90])


def test_mdmt(tree, mvtrack):
    names = [(pair, drone) for pair in (26, 31) for drone in (1, 2)]
    tree(*(f"M/test/{d}/{p}-{d}/00000001.jpg" for p, d in names))
    tree(texts={f"M/new_xml/{d}/{p}-{d}.xml": XML for p, d in names})
    expected = {str(pair): ([f"{pair}-1", f"{pair}-2"],) * 2 for pair in (26, 31)}
    assert outline("M") == outline("M/test") == expected
    truth = find_scenes(Path("M"))[0].truth()["26-2"]
    assert (truth.frame.tolist(), truth.xyxy.tolist()) == ([1], [[100, 50, 120, 90]])
    assert (truth.id[0], truth.label[0], truth.score[0]) == (4, 3, 0.5)

    tree(texts={f"kit/{p}-{d}.txt": "0,4,100,50,20,40,0,3,1\n" for p, d in names})
    tree(texts={f"out/{p}/{p}-{d}.txt": ROW for p, d in names})
    for true, result in [("M", "out"), ("M/new_xml", "out"), ("kit", "out"), ("M", "kit")]:
        scores = json.loads(mvtrack("evaluate", true, result, "--json").stdout)
        assert (list(scores["scenes"]), scores["overall"]["mda"]) == (["26", "31"], 1)

    tree(texts={"M/new_xml/1/26-1.xml": XML.replace(' xtl="100"', "")})
    assert "26-1.xml, line 2" in mvtrack("evaluate", "M", "out", status=2).stderr


def test_motchallenge_sequences_are_scenes_of_one_view(tree, mvtrack):
    names = ["MOT17-02-SDP", "TUD-Campus"]
    for name in names:
        texts = dict.fromkeys([f"train/{name}/gt/gt.txt", f"train/{name}/det/det.txt"], f"{ROW},1,1,1")
        tree(f"train/{name}/img1/000001.jpg", texts=texts | {f"data/{name}.txt": ROW})
    assert outline("train") == {name: ([name], [name]) for name in names}
    assert name_views([Path("train/TUD-Campus")]) == {"TUD-Campus": Path("train/TUD-Campus/img1")}
    assert len(read_views(Path("train/TUD-Campus/det"), ["TUD-Campus"])["TUD-Campus"]) == 1
    scores = json.loads(mvtrack("evaluate", "train", "data", "--json").stdout)
    assert (list(scores["scenes"]), scores["overall"]["hota"], scores["overall"]["mda"]) == (names, 1, None)


def test_another_views_detections_are_not_taken(tree):
    tree("det/b.txt")
    with pytest.raises(InputError, match="view 'a' is missing"):
        read_views(Path("det"), ["a"])


def test_a_picture_among_the_truth_is_no_view(tree, mvtrack):
    tree("scene/a.mp4", "scene/gt/preview.png", texts={"scene/gt/a.txt": ROW})
    assert outline("scene") == {"scene": (["a"], ["a"])}
    assert "1.000" in mvtrack("evaluate", "scene/gt", "scene/gt").stdout


def test_numbered_sequences_are_views_of_one_scene(tree):
    tree("yard/cam1/img1/1.jpg", "yard/cam2/img1/1.jpg", "yard/cam2/gt/gt.txt")
    assert outline("yard") == {"yard": (["cam1", "cam2"], ["cam2"])}


def footage(*paths):
    return {name: footage_in(path).as_posix() for name, path in name_views([*map(Path, paths)]).items()}


def test_a_cameras_folder_stands_for_its_footage_and_not_its_mask(tree, caplog):
    tree("S/c1/vdo.avi", "S/c1/gt/gt.txt", "S/c2/vdo.264", "S/c3/frames/1.jpg", "S/c4.dav")
    tree("S/c1/roi.jpg", "S/c2/plan.jpg", "S/c3/mask.png")
    expected = {"c1": "S/c1/vdo.avi", "c2": "S/c2/vdo.264", "c3": "S/c3/frames", "c4": "S/c4.dav"}
    assert list(footage("S").items()) == list(expected.items())
    assert footage("S/c1", "S/c2", "S/c3", "S/c4.dav") == expected
    assert outline("S") == {"S": (list(expected), ["c1"])} and not caplog.text
    tree("S/c1/later.avi")
    with pytest.raises(InputError, match=r"later\.avi, vdo\.avi"):
        footage("S")


@pytest.mark.parametrize(
    "other", ["b.g64", "b", "masks/1.png", "stills/1.jpg", "spare/b.mp4", "spare/DCIM/b.mp4", "{}.jpg"]
)
def test_what_could_be_a_view_is_named_if_it_is_left_out(tree, caplog, other):
    tree("S/a.mp4", texts={f"S/{other.format(k)}": "x" * 20_000 for k in range(12)})
    tree(texts=dict.fromkeys(["S/a.LRV", "S/notes.txt", "S/roi.jpg"], "x" * 20_000))
    assert list(footage("S")) == ["a"]
    assert f"left out {Path(other.format(0)).parts[0]}" in caplog.text and "LRV" not in caplog.text


@pytest.mark.parametrize(
    "url", ["rtsp://admin:hun/t@er2@camera.invalid/1", "http://camera.invalid/v?user=a&password=hunter2"]
)
def test_no_message_shows_a_password(mvtrack, example, tmp_path, url):
    out = "-o", tmp_path / "out"
    for command in (
        ["track", url, url, *out],
        ["associate", url, *out],
        ["associate", example / "det", "--rig", url, *out],
        ["evaluate", url, url],
        ["render", url],
    ):
        message = mvtrack(*command, status=2).output
        assert "***" in message and "hun" not in message and "er2" not in message
