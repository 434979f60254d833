import re
import runpy

from mvtrack.backends import ASSOCIATORS


def scores_printed_by(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    return [float(score) for score in re.findall(r"CVIDF1.*: (\S+)", capsys.readouterr().out)]


def test_the_api_example_links_its_scene(example, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["python_api.py", str(tmp_path)])
    with_videos, boxes_alone = scores_printed_by(example.parent / "python_api.py", capsys)
    assert with_videos > 0.85 and boxes_alone > 0.8 and (tmp_path / "drone.txt").exists()


def test_the_custom_backend_links_its_scene(example, monkeypatch, capsys):
    monkeypatch.setitem(ASSOCIATORS, "calibrated", None)  # removes the script's entry afterwards
    [score] = scores_printed_by(example.parent / "custom_backend.py", capsys)
    assert score > 0.9
