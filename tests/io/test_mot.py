import numpy as np
import pytest

from mvtrack.boxes import FILLED_SCORE, RECOVERED_SCORE, Boxes
from mvtrack.errors import InputError
from mvtrack.io.mot import parsing
from mvtrack.io.mot.files import read_files, read_folder, read_mot, write_mot
from mvtrack.limits import MAX_BOXES_PER_FRAME, MAX_FRAME_NUMBER, MAX_VIEWS

CLEAN = "1,0,100.5,50,20,40,0.9,3,-1,-1\n1,7,1300,60,25,45.25,0.5,1,-1,-1\n2,0,104,51,20,40,0.8,3,-1,-1\n"
XYXY = [[100.5, 50, 120.5, 90], [1300, 60, 1325, 105.25], [104, 51, 124, 91]]
HEADER = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,class,y,z\n"


def each_row(change):
    return "".join(",".join(change(line.split(","))) + "\n" for line in CLEAN.splitlines())


CORNERS = each_row(lambda r: [*r[:4], *(str(float(r[k]) + float(r[k + 2])) for k in (2, 3)), *r[6:]])
FORMS = {
    "clean": CLEAN,
    "spaces": CLEAN.replace(",", " "),
    "aligned": CLEAN.replace(",", "    "),
    "tabs": CLEAN.replace(",", "\t"),
    "comma and space": CLEAN.replace(",", ", "),
    "comma and tab": CLEAN.replace(",", ",\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": each_row(lambda r: [f'"{cell.replace(".", ",")}"' for cell in r]),
    "header": HEADER + CLEAN,
    "title": "Caméra 2, 14 March 2024\n\n" + HEADER + CLEAN,
    "numbered header": "0,1,2,3,4,5,6,7,8,9\n" + CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,,,\n \n# checked\n"),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "no last newline": CLEAN.rstrip(),
    "frames out of order": "".join(CLEAN.splitlines(keepends=True)[k] for k in (2, 0, 1)),
    "exponents": each_row(lambda r: [f"{float(cell):.18e}" for cell in r]),
    "frames from 0": each_row(lambda r: [str(int(r[0]) - 1), *r[1:]]),
    "boxes of no size": CLEAN + "2,8,10,10,0,30,1,1,-1,-1\n2,9,10,10,20,-3,1,1,-1,-1\n",
    "class names": each_row(lambda r: [*r[:7], {"1": "person", "3": "Car"}[r[7]]]),
    "another order": "ID,Frame,x,y,w,h,class,score\n" + each_row(lambda r: [r[1], r[0], *r[2:6], r[7], r[6]]),
    "centres": "frame,track_id,x_center,y_center,w,h,conf,class\n"
    + each_row(lambda r: [*r[:2], *(str(float(r[k]) + float(r[k + 2]) / 2) for k in (2, 3)), *r[4:8]]),
    "an index column": "," + HEADER + "".join(f"{k},{row}\n" for k, row in enumerate(CLEAN.split())),
    "supervision": "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,class_name,frame_index\n"
    "100.5,50,120.5,90,2,0.9,0,car,1\n1300,60,1325,105.25,0,0.5,7,person,1\n104,51,124,91,2,0.8,0,car,2\n",
    "KITTI": "0 0 Van 0 0 -1.5 100.5 50 120.5 90 2 2 4 1 1 9 0 0.9\n"
    "0 7 Pedestrian 0 0 0 1300 60 1325 105.25 2 1 1 1 1 9 0 0.5\n"
    "1 0 Car 0 0 0 104 51 124 91 2 2 4 1 1 9 0 0.8\n",
    "named corners": "frame,id,x1,y1,x2,y2,score,class,a,b\n" + CORNERS,
}


@pytest.fixture
def read(tmp_path):
    def read(text, *read_as):
        (tmp_path / "a.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_mot(tmp_path / "a.txt", read_as)

    return read


@pytest.mark.parametrize("block", [2, parsing.BLOCK])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_result(read, form, block, monkeypatch):
    monkeypatch.setattr(parsing, "BLOCK", block)
    boxes = read(FORMS[form])
    assert boxes.xyxy.tolist() == XYXY
    columns = [boxes.frame.tolist(), boxes.id.tolist(), boxes.score.tolist(), boxes.label.tolist()]
    assert columns == [[1, 1, 2], [0, 7, 0], [0.9, 0.5, 0.8], [3, 1, 3]]


@pytest.mark.parametrize("columns", range(6, 11))
def test_six_to_ten_columns(read, columns):
    boxes = read(each_row(lambda row: row[:columns]))
    assert boxes.xyxy.tolist() == XYXY
    assert (boxes.score[0], boxes.label[0]) == (0.9 if columns > 6 else 1, 3 if columns > 7 else -1)


@pytest.mark.parametrize("text", ["", "\n\n", HEADER])
def test_a_file_without_rows_has_no_boxes(read, text):
    assert len(read(text)) == 0


@pytest.mark.parametrize("tail", ["0,0,0", "-1,-1,-1", "1,4.48,5.5"])
def test_placeholders_and_world_positions_are_no_score_or_class(read, tail):
    boxes = read(f"1,1,100,50,20,40,{tail}\n")
    assert (boxes.score[0], boxes.label[0]) == (1, -1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "3,1,oops,50,20,40,1,1,-1,-1\n", "line 4: the left is 'oops'"),
        (CLEAN + "3,1,100,50,20,4", "line 4: .* the 10 columns"),
        (HEADER + "\n" + CLEAN + "3,1,nan,50,20,40,1,1,-1,-1\n", "line 6: the box's nan"),
        ("x,1,100,50,20,40,1,1,-1,-1\n" + CLEAN, "line 1: the frame is 'x'"),
        ("#REF!,1,100,50,20,40,1,1,-1,-1\n" + CLEAN, "line 1: the frame is '#REF!'"),
        ("1\t1\t\t50\t20\t40\t1\n", "line 1: the left is ''"),
        ("1.5,1,100,50,20,40\n", "frame 1.5 is no whole number"),
        ("-1,1,100,50,20,40\n", "frame -1 is no whole number"),
        ("1,0.5,100,50,20,40\n", "id 0.5"),
        ("1,1,1e300,50,20,40\n", "past the limit"),
        ("1,1,100,50,20\n", "5 columns"),
        (CLEAN.replace(".", ","), "line 1: 12 columns"),
        ("1;1;1.250;50;20;40\n", "may mark thousands"),
        ('1,1,"1,250",50,20,40\n', "may mark thousands"),
        ("id,frame,a,b,w,h\n1,1,100,50,20,40\n", "none is called 'left'"),
        ("Dear diary\n", "not a MOT file"),
        (CLEAN.encode("utf-16"), "not a MOT file in UTF-8"),
        (CORNERS, "--read-as .*=corners"),
        ("1,1,0.5,0.25,0.1,0.2\n", "--read-as .*=1x1:1920x1080"),
        (f"{MAX_FRAME_NUMBER + 1},1,100,50,20,40\n", "past the limit of 10,000,000"),
        ("1,-1,100,50,20,40\n" * (MAX_BOXES_PER_FRAME + 1), "more boxes than the limit"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_bad_files_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=f"a.txt.*{message}"):
        read(text)


def test_a_file_past_a_limit_is_not_read_to_its_end(read, monkeypatch):
    monkeypatch.setattr(parsing, "BLOCK", 500)
    with pytest.raises(InputError, match="more boxes"):
        read("1,-1,100,50,20,40\n" * 2 * MAX_BOXES_PER_FRAME + "not a row\n")


def test_read_as_settles_what_a_file_leaves_open(read, tmp_path):
    assert read(CORNERS, "corners").xyxy.tolist() == XYXY
    assert read(CORNERS, "corners", f"{tmp_path}=sizes").xyxy[0].tolist() == [100.5, 50, 221, 140]
    assert read(CLEAN, f"{tmp_path / 'a.txt'}=from-0,200x100:100x100").frame.tolist() == [2, 2, 3]
    assert read(CLEAN, "200x100:100x100").xyxy[0].tolist() == [50.25, 50, 60.25, 90]
    assert read(CLEAN, f"{__file__}=corners").xyxy.tolist() == XYXY
    for entry, message in [("cornrs", "not one of"), ("nowhere=corners", "no file or folder")]:
        with pytest.raises(InputError, match=message):
            read(CLEAN, entry)


def test_the_views_of_a_scene_count_their_frames_alike(tmp_path):
    (tmp_path / "a.txt").write_text("0,1,100,50,20,40\n")
    (tmp_path / "b.txt").write_text("5,1,100,50,20,40\n")
    assert [boxes.frame[0] for boxes in read_folder(tmp_path).values()] == [1, 6]
    (tmp_path / "b.txt").write_text("1,1,100,50,20,40\n")
    with pytest.raises(InputError, match=r"b\.txt=from-1"):
        read_folder(tmp_path)
    assert [boxes.frame[0] for boxes in read_folder(tmp_path, [f"{tmp_path}/b.txt=from-1"]).values()] == [
        1,
        1,
    ]


def test_folders(tmp_path):
    with pytest.raises(InputError, match="no MOT files"):
        read_folder(tmp_path)
    for name in ("b.txt", "a.CSV", "._a.txt", "README.txt", "identities.csv", "notes.md"):
        (tmp_path / name).touch()
    assert list(read_folder(tmp_path)) == ["a", "b"]
    for view in range(MAX_VIEWS):
        (tmp_path / f"{view}.txt").touch()
    with pytest.raises(InputError, match=f"the limit is {MAX_VIEWS}"):
        read_folder(tmp_path)


def test_what_is_written_reads_back(tmp_path):
    rng = np.random.default_rng(0)
    corner = rng.uniform(-20, 4000, (300, 2))
    xyxy = np.hstack([corner, corner + rng.uniform(1, 300, (300, 2))])
    score = rng.choice([FILLED_SCORE, RECOVERED_SCORE, 0.99997], 300)
    boxes = Boxes.of(rng.integers(1, 50, 300), xyxy, rng.integers(-1, 9, 300), score, rng.choice([1, 8], 300))
    write_mot(tmp_path / "a.txt", boxes, labels=True)
    again = read_mot(tmp_path / "a.txt")
    assert np.allclose(again.xyxy, boxes.xyxy, atol=0.011)
    assert all(
        np.array_equal(getattr(again, c), getattr(boxes, c)) for c in ("frame", "id", "score", "label")
    )
    write_mot(tmp_path / "a.txt", Boxes.of(3, [1, 2, 11, 22.5], 4, 0.5, 3))
    assert (tmp_path / "a.txt").read_bytes() == b"3,4,1.00,2.00,10.00,20.50,0.5,-1,-1,-1\n"


def test_a_file_too_large_for_the_memory_reads_the_same(tmp_path, request):
    """Track after track, from frame 0, with a box of no size, and whole numbers only at first."""
    rng, path = np.random.default_rng(0), tmp_path / "a.txt"
    rows = [
        f"{frame},{k},{rng.integers(99) + k / 4:g},9,{k + frame},50,0.9,0"
        for k in range(9)
        for frame in range(99)
    ]
    path.write_text("\n".join(rows))
    whole = read_mot(path)
    request.getfixturevalue("in_files")
    in_parts = read_mot(path)
    assert len(whole) == 890 and whole.frame[0] == 1 and not in_parts.frame.flags.owndata
    assert np.array_equal(in_parts.to_mot(), whole.to_mot())


def test_decimals_below_a_whole_number_are_kept_in_each_view_of_a_file(tmp_path):
    (path := tmp_path / "a.txt").write_text("1,-1,10,20,30,60,1\n2,-1,100.75,20.5,30.25,60,0.93\n")
    for boxes in read_files({"a": path, "b": path}).values():
        assert boxes.to_mot()[1, 2:7].tolist() == [100.75, 20.5, 30.25, 60, 0.93]
