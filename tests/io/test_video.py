from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from mvtrack.errors import InputError
from mvtrack.io.video.clock import mend_clock
from mvtrack.io.video.view import open_view, reopen_view

COUNT = 40


def numbered(frame, size=(64, 48)):
    """A picture whose brightness is its number, with a white top-left corner and some noise to encode."""
    image = np.full((size[1], size[0], 3), 5 * frame, np.uint8)
    image[:12, :12] = 255
    image[-8:, 16:] = np.random.default_rng(frame).integers(0, 255, (8, size[0] - 16, 1))
    return image


def number(image):
    height, width, _ = image.shape
    return round(image[height // 2 - 2 : height // 2 + 2, width // 2 - 2 : width // 2 + 2].mean() / 5)


def write(
    path, codec="libx264", pixels="yuv420p", size=(64, 48), stamps=None, rotation=None, tuning=(), **settings
):
    options = {
        "libx264": {"qp": "10", "g": "10", "sc_threshold": "0"},
        "libx265": {"x265-params": "log-level=none:keyint=10:qp=10"},
    }.get(codec, {"g": "10", "qmax": "2"})
    options |= dict(tuning)
    index_first = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=index_first) as container:
        stream = container.add_stream(codec, 25, options)
        stream.codec_context.width, stream.codec_context.height, stream.codec_context.pix_fmt = *size, pixels
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        if rotation:
            stream.set_display_rotation(*rotation)
        for index, stamp in enumerate(stamps or range(COUNT)):
            frame = av.VideoFrame.from_ndarray(numbered(index + 1, size))
            frame = frame.reformat(format=pixels)
            frame.pts, frame.time_base = stamp, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("café 50%d: a.mp4", {}),
        ("a.MOV", {"codec": "libx265"}),
        ("hdr.mov", {"codec": "libx265", "pixels": "yuv420p10le", "color_trc": 18, "color_primaries": 9}),
        ("a.mkv", {"pixels": "yuv420p10le"}),
        ("grey.mkv", {"codec": "ffv1", "pixels": "gray"}),
        ("odd.mp4", {"pixels": "yuv444p", "size": (65, 49)}),
        ("odd.avi", {"codec": "mjpeg", "pixels": "yuvj420p", "size": (65, 49)}),
        ("reordered.avi", {}),
        ("mpeg4.avi", {"codec": "mpeg4", "max_b_frames": 2}),
        ("a.ts", {}),
        ("a.mpg", {"codec": "mpeg2video"}),
        ("raw.h264", {}),
        ("refreshed.mp4", {"tuning": {"x264-params": "intra-refresh=1:bframes=0:ref=1"}, "size": (160, 48)}),
        ("wraps.ts", {"stamps": range(2**33 // 3600 - 20, 2**33 // 3600 + 20)}),
        ("reserved.mkv", {"colorspace": 3}),
        ("deep.mkv", {"codec": "ffv1", "pixels": "gray16le"}),
        ("alpha.mov", {"codec": "png", "pixels": "rgba64be"}),
    ],
)
def test_any_frames_of_any_ordinary_video(tmp_path, caplog, name, settings):
    view = open_view(write(tmp_path / name, **settings), "a")
    assert view.size == settings.get("size", (64, 48))
    assert view.times == pytest.approx(np.arange(COUNT) / 25)
    random = np.random.default_rng(0)
    for count in (COUNT, 1, 2, 2, 3, 3, 5):
        wanted = np.sort(random.choice(COUNT, count, replace=False)) + 1
        assert [(frame, number(image)) for frame, image in view.read(wanted)] == [(n, n) for n in wanted]
    assert not caplog.text


def test_times_are_the_timestamps_unless_a_rate_is_given(tmp_path):
    path = write(tmp_path / "a.mkv", stamps=[10, 11, 12, 20, 21, 35])
    assert open_view(path, "a").times == pytest.approx([0, 0.04, 0.08, 0.4, 0.44, 1])
    assert open_view(path, "a", fps=2).times == pytest.approx([0, 0.5, 1, 1.5, 2, 2.5])


def test_a_clock_that_restarts_or_stumbles(tmp_path):
    (tmp_path / "joined.ts").write_bytes(write(tmp_path / "a.ts").read_bytes() * 2)
    view = open_view(tmp_path / "joined.ts", "a")
    assert view.times == pytest.approx(np.arange(2 * COUNT) / 25)
    assert [number(image) for _, image in view.read([40, 43])] == [40, 3]
    times = mend_clock(np.array([*range(12), 11, 20]), tick=0.1, rate=30)
    assert (np.diff(times) > 0).all() and times[-1] == pytest.approx(2, abs=0.001)


def test_frames_that_an_edit_hides_are_not_counted(tmp_path):
    view = open_view(write(tmp_path / "trimmed.mp4", stamps=range(-3, 37)), "a")
    assert [number(image) for _, image in view.read([1, 37])] == [4, 40]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_rotation_metadata_is_applied(tmp_path, turns, mirrored):
    view = open_view(write(tmp_path / "a.mp4", rotation=(90 * turns, mirrored)), "a")
    upright = np.rot90(numbered(1), turns)[:, :: -1 if mirrored else 1]
    assert view.size == upright.shape[1::-1]
    assert np.abs(next(view.read([1]))[1].astype(int) - upright).mean() < 3
    assert next(view.read([1], (30, 20)))[1].shape == (20, 30, 3)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.avi", "mjpeg")])
def test_a_truncated_video_is_read_as_far_as_it_decodes(tmp_path, caplog, name, codec):
    path = write(tmp_path / name, codec, "yuvj420p")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    view = open_view(path, "a")
    assert 10 < len(view.times) < 25 and "truncated" in caplog.text
    numbers = [number(image) for _, image in view.read(range(1, len(view.times) + 1))]
    assert numbers[:10] == list(range(1, 11)) and "damaged" not in caplog.text


def test_a_recording_that_lost_its_index_is_refused_with_the_cause(tmp_path):
    path = write(tmp_path / "a.MOV")
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match=r"a\.MOV.*lacks its index"):
        open_view(path, "")


def test_frames_after_a_damaged_stretch_keep_their_numbers(tmp_path, caplog):
    path = write(tmp_path / "a.mp4")
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 2000] = bytes(2000)
    path.write_bytes(data)
    numbers = [number(image) for _, image in open_view(path, "a").read(range(1, COUNT + 1))]
    assert numbers[30:] == list(range(31, COUNT + 1)) and 0 in numbers
    assert caplog.text.count("damaged;") == 1


@pytest.mark.parametrize("name", ["missing.mp4", "empty.mp4", "words.mp4", "rows.txt", "words.jpg", "folder"])
def test_what_is_not_footage_is_refused_by_name(tmp_path, name):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "folder").mkdir()
    for text in ("words.mp4", "rows.txt", "words.jpg"):
        (tmp_path / text).write_text("1,2,3,4,5,6\n" * 500)
    with pytest.raises(InputError, match=name):
        open_view(tmp_path / name, "a")


def test_limits(tmp_path, monkeypatch):
    Image.new("L", (16_385, 2)).save(tmp_path / "wide.png")
    for path in (tmp_path / "wide.png", write(tmp_path / "wide.mkv", "ffv1", "gray", (16_386, 16), [0])):
        with pytest.raises(InputError, match="16384 pixels"):
            open_view(path, "a")
    monkeypatch.setattr("mvtrack.io.limit_checks.MAX_FRAME_NUMBER", COUNT - 1)
    with pytest.raises(InputError, match="more than 39 frames"):
        open_view(write(tmp_path / "long.mkv"), "a")


def test_images_come_in_natural_order_without_strays(tmp_path, caplog):
    for frame in range(1, 13):
        Image.fromarray(numbered(frame)).save(tmp_path / f"é {frame}.{'JPG' if frame % 2 else 'png'}")
    for stray in ("Thumbs.db", "._é 1.JPG", "notes.txt", "é 3 copy.png", "a preview.png"):
        (tmp_path / stray).write_text("stray")
    view = open_view(tmp_path, "a")
    assert [number(image) for _, image in view.read(range(1, len(view.times) + 1))] == list(range(1, 13))
    assert "a preview.png, é 3 copy.png" in caplog.text


@pytest.mark.parametrize(
    ("added", "removed", "count", "warning"),
    [
        ([], [], 12, ""),
        (["3 - Copy.jpg", "4 - Copy.jpg"], [], 12, "left out 3 - Copy.jpg, 4 - Copy.jpg, named"),
        (["3.png"], [], 13, "3.png follows 3.jpg, and is taken as frame 4"),
        ([], ["5.jpg", "6.jpg"], 10, "7.jpg follows 4.jpg, and is taken as frame 5"),
        ([f"{frame}_mask.png" for frame in range(1, 13)], [], 12, "left out 1_mask.png, 2_mask.png"),
    ],
)
def test_images_that_would_put_a_view_out_of_step_are_named(tmp_path, caplog, added, removed, count, warning):
    for name in {*(f"{frame}.jpg" for frame in range(1, 13)), *added} - set(removed):
        cv2.imwrite(tmp_path / name, numbered(1))
    assert len(open_view(tmp_path, "").times) == count
    assert warning in caplog.text and len(caplog.records) == bool(warning)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_exif_rotation_is_applied(tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(numbered(9)).save(tmp_path / f"1.{suffix}", exif=exif, quality=95)
    view = open_view(tmp_path, "a")
    assert view.size == (48, 64)
    assert np.abs(next(view.read([1]))[1].astype(int) - np.rot90(numbered(9), -1)).mean() < 3


def test_deep_damaged_and_odd_images(tmp_path, caplog):
    cv2.imwrite(tmp_path / "1.png", numbered(7)[..., 0].astype(np.uint16) * 257)
    (tmp_path / "2.png").touch()
    cv2.imwrite(tmp_path / "3.png", numbered(3, (32, 32)))
    view = open_view(tmp_path, "a")
    assert [number(image) for _, image in view.read([1, 2])] == [7, 0] and "frame 2 is damaged" in caplog.text
    with pytest.raises(InputError, match=r"3\.png is 32x32"):
        next(view.read([3]))


@pytest.mark.parametrize(
    ("line", "rate"),
    [("frameRate=14", 14), ('FRAMERATE = "12,5"', 12.5), (";frameRate=14", 30), ("frameRate=", 30)],
)
def test_a_motchallenge_sequence_states_its_rate(tmp_path, caplog, line, rate):
    (tmp_path / "img1").mkdir()
    (tmp_path / "seqinfo.ini").write_text(f"[Sequence]\n{line}\nseqLength=2\n")
    for frame in (1, 2):
        cv2.imwrite(tmp_path / f"img1/{frame}.jpg", numbered(frame))
    assert open_view(tmp_path / "img1", "a").times[1] == 1 / rate
    assert ("--fps" in caplog.text) == (rate == 30)


def test_a_source_yields_its_frames_with_their_times(tmp_path):
    view = open_view(write(tmp_path / "a.mkv", stamps=[0, 1, 5]), "a")
    assert [(f.number, f.seconds, number(f.image)) for f in view.frames()] == [
        (1, 0, 1),
        (2, 0.04, 2),
        (3, 0.2, 3),
    ]


@pytest.mark.parametrize(
    ("steps", "seconds"),
    [
        ([6000] * 5 + [1] * 30, 35 / 15),
        ([6000] * 5 + [1] * 30 + [6000] * 5, 40 / 15),
        ([6000] * 5 + [0] * 30 + [6000] * 5, 40 / 15),
        ([6000] * 5 + [29_996, 1, 1, 1, 1] + [6000] * 5, 15 / 15),
        ([29_996, 1, 1, 1, 1] * 4, 20 / 15),
        ([6000] * 5 + [2**33 - 9_000_000] + [6000] * 5, 11 / 15),
    ],
    ids=["steps back", "catches up", "stands", "held up", "bursts", "taken for a wrap"],
)
def test_frames_that_were_taken_evenly_get_even_times(steps, seconds):
    times = mend_clock(np.cumsum([7, *steps]), 1 / 90_000, rate=30)
    assert times == pytest.approx(np.linspace(0, seconds, len(times)))


def test_a_small_step_back_keeps_the_frames_in_order(tmp_path):
    parts = (
        write(tmp_path / "a.ts", stamps=range(0, 40, 2)),
        write(tmp_path / "b.ts", stamps=range(31, 71, 2)),
    )
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    view = open_view(tmp_path / "joined.ts", "a")
    assert [number(frame.image) for frame in view.frames()] == [*range(1, 21)] * 2
    assert view.times == pytest.approx(np.arange(40) * 0.08)


def test_a_raw_stream_without_a_rate_says_so(tmp_path, caplog):
    path = write(tmp_path / "a.mjpeg", "mjpeg", "yuvj420p")
    assert open_view(path, "a", fps=10).rate_stated and not caplog.text
    assert not open_view(path, "a").rate_stated and "--fps" in caplog.text


@pytest.mark.parametrize(
    ("aspect", "turns", "size"),
    [("2", 0, (128, 48)), ("2/3", 0, (64, 72)), ("2", 1, (48, 128)), ("1.01", 0, (64, 48))],
)
def test_pixels_are_made_square(tmp_path, aspect, turns, size):
    path = write(tmp_path / "a.mp4", rotation=(90 * turns, False), sample_aspect_ratio=Fraction(aspect))
    assert next(open_view(path, "a").frames()).image.shape == (*size[::-1], 3)


def test_ycgco_keeps_its_colours(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream(
            "libx264", 25, {"qp": "0", "x264-params": "colormatrix=YCgCo:fullrange=on"}
        )
        stream.codec_context.width = stream.codec_context.height = 16
        stream.codec_context.pix_fmt = "yuv444p"
        planes = np.tile(np.uint8([110, 118, 208])[:, None, None], (1, 16, 16))
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv444p")) + stream.encode())
    for _, image in open_view(tmp_path / "a.mp4", "a").read([1, 1]):
        assert image[8, 8].tolist() == pytest.approx([200, 100, 40], abs=2)


@pytest.mark.parametrize(("kind", "white"), [(np.uint16, 1023), (np.uint16, 4095), (np.float32, 1)])
def test_unscaled_depths_are_not_black(tmp_path, kind, white):
    cv2.imwrite(tmp_path / "1.tif", (numbered(7)[..., 0] / 255 * white).astype(kind))
    assert number(next(open_view(tmp_path, "a").frames()).image) == 7


def test_a_title_need_not_be_utf8(tmp_path):
    path = write(tmp_path / "a.mkv")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert len(open_view(path, "a").times) == COUNT


def test_a_copy_is_the_video_that_was_tracked_and_another_is_not(tmp_path):
    view = open_view(write(tmp_path / "a.mp4", sample_aspect_ratio=Fraction(2)), "a")
    (copy := tmp_path / "b.mp4").write_bytes(view.path.read_bytes())
    assert reopen_view(copy, "a", view.size, COUNT, view.checksum).size == (128, 48)
    assert next(reopen_view(copy, "a", (64, 48), COUNT, None).frames()).image.shape == (48, 64, 3)
    write(copy, tuning={"qp": "11"}, sample_aspect_ratio=Fraction(2))
    with pytest.raises(InputError, match="no longer"):
        reopen_view(copy, "a", view.size, COUNT, view.checksum)
