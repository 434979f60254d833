"""Footage of red targets on grey ground, and a detector that finds red."""

import tracemalloc
from dataclasses import dataclass, fields, replace
from itertools import zip_longest
from pathlib import Path

import cv2
import numpy as np
import pytest

from mvtrack.boxes import Boxes, iou
from mvtrack.detect.runtime.int8 import dead_leaves
from mvtrack.io.video.view import View
from mvtrack.observe import examine, observer
from mvtrack.observe import recorded as module
from mvtrack.observe.chunk import Chunk
from mvtrack.progress import silent
from mvtrack.resizing import fit, resize
from mvtrack.settings import Detecting, Linking

GROUNDS = [dead_leaves(np.random.default_rng(seed))[..., [1, 1, 1]] for seed in (1, 2)]


class RedDetector:
    """Like a real one, it sees frames at its own size, and is blind to what is very small there."""

    key, strong, weak, small = "red", 0.5, 0.1, 12.0
    classes, device, any_size = (), "cpu", True

    def __init__(self):
        self.batches, self.shapes, self.patience = [], [], np.inf

    def long_side(self, size):
        return 160

    def __call__(self, images, sides=()):
        self.batches.append(len(images))
        self.shapes += [image.shape[:2] for image in images]
        if sum(self.batches) > self.patience:
            raise KeyboardInterrupt
        return [self.find(image, side or 160) for image, side in zip_longest(images, sides)]

    def find(self, image, side):
        seen = resize(image, fit(image.shape[1::-1], side)).astype(int)
        blobs = cv2.connectedComponentsWithStats((seen[..., 0] - seen[..., 1] > 128).view(np.uint8))[2][1:]
        blobs = blobs[blobs[:, 3] >= 6]
        xyxy = np.hstack([blobs[:, :2], blobs[:, :2] + blobs[:, 2:4]]) * max(image.shape) / side
        return Boxes.of(0, xyxy, score=0.9, label=1)


@dataclass
class Drawn:
    targets: object  # frame -> rows of left, top, width, height
    ground: object
    size: tuple
    files: tuple

    def decode(self, indices, size):
        for index in indices:
            image = cv2.resize(self.ground(index + 1), self.size)
            for left, top, width, height in np.array(self.targets(index + 1), int).reshape(-1, 4):
                image[top : top + height, max(left, 0) : max(left + width, 0)] = (255, 0, 0)
            yield index, resize(image, size)


def view(targets, frames=49, ground=lambda frame: GROUNDS[0][:120, :160], size=(160, 120), files=()):
    return View("view", Path("drawn"), size, np.arange(frames) / 25, Drawn(targets, ground, size, files))


def walker(speed):
    return lambda frame: [(5 + speed * frame % 130, 40, 12, 30)]


@pytest.fixture(autouse=True)
def detector(monkeypatch):
    monkeypatch.setattr(observer, "load_detector", lambda *settings: found)
    found = RedDetector()
    return found


def observe(*views, span=None, supplied=None, store=None, **settings):
    spans = [span or (1, len(view.times)) for view in views]
    views = [replace(view, name=f"view{number or ''}") for number, view in enumerate(views)]
    return module.observe(views, spans, Detecting(**settings), Linking(), supplied, store, silent)


def keyframes(seen):
    return (seen.examined.nonzero()[0] + seen.first).tolist()


def assert_same(a, b):
    for name in ("examined", "camera_motion", "times"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name), strict=True)
    for column in fields(Boxes):
        np.testing.assert_array_equal(
            getattr(a.boxes, column.name), getattr(b.boxes, column.name), strict=True
        )


@pytest.mark.parametrize(("speed", "least", "most"), [(0, 3.5, 4), (4, 1.5, 3), (9, 1, 1), (16, 1, 1)])
def test_keyframes_follow_the_speed_of_targets(speed, least, most):
    gaps = np.diff(keyframes(*observe(view(walker(speed), 61))))
    assert least <= gaps.mean() <= gaps.max() <= most


@pytest.mark.parametrize(("fps", "gap"), [(1, 1), (10, 1), (30, 5), (60, 10)])
def test_a_target_that_stands_is_examined_by_the_clock(fps, gap):
    [seen] = observe(replace(view(walker(0)), times=np.arange(61) / fps))
    assert set(np.diff(keyframes(seen))) == {gap}


def test_a_transformer_gets_half_as_many_keyframes(monkeypatch):
    monkeypatch.setattr(examine, "HubDetector", RedDetector)
    assert keyframes(*observe(view(walker(0), 31))) == [1, 9, 16, 23, 31]


def test_a_gpu_examines_every_frame_unless_told_otherwise_or_tiles_are_many(detector):
    detector.device = "cuda"
    counts = [
        observe(view(walker(0), 11), **settings)[0].examined.sum()
        for settings in ({}, {"tiles": 2}, {"tiles": 3}, {"detect_every": 10})
    ]
    assert counts == [11, 11, 4, 2]


def test_empty_footage_is_cheap_even_with_leaves_or_a_moving_camera():
    def leaves(frame):
        image = GROUNDS[0][:120, :160].copy()
        image[:40, :40] = np.random.default_rng(frame).integers(0, 255, (10, 10, 1)).repeat(4, 0).repeat(4, 1)
        return image

    for ground in (leaves, lambda frame: GROUNDS[0][:120, 3 * frame : 3 * frame + 160]):
        assert keyframes(*observe(view(lambda frame: [], 60, ground))) == [1, 31, 60]


@pytest.mark.parametrize("start", range(14, 28))
def test_a_fast_brief_target_is_found_on_all_its_frames_beside_a_slow_one(start):
    def targets(frame):
        return [(20, 5, 12, 30), *[(30 * (frame - start), 80, 10, 20)] * (start <= frame < start + 4)]

    [seen] = observe(view(targets))
    assert seen.boxes.frame[seen.boxes.xyxy[:, 1] > 60].tolist() == list(range(start, start + 4))
    assert seen.examined.sum() < 22


@pytest.mark.parametrize("every", [None, 10])
def test_both_sides_of_a_cut_and_of_a_blackout_are_examined(every):
    def ground(frame):
        return GROUNDS[frame > 16][:120, :160] * np.uint8(not 30 <= frame <= 36)

    [seen] = observe(view(lambda frame: [], 49, ground), span=(3, 45), detect_every=every)
    assert keyframes(seen) == sorted([3, 16, 17, 29, 30, 36, 37, 45, *([13, 23, 33, 43] if every else [33])])
    assert (np.isnan(seen.camera_motion[:, 0, 0]).nonzero()[0] + seen.first).tolist() == [17]


@pytest.mark.parametrize("frames", [1, 2, 30, 31, 32, 61])
def test_every_frame_once_in_the_views_own_pixels_for_any_length(frames):
    short, long = view(lambda frame: [(80, 40, 24, 60)], frames, size=(320, 240)), view(walker(1), 30)
    seen, other = observe(short, long, detect_every=1)
    assert (
        seen.boxes.frame.tolist() == keyframes(seen) == list(range(1, frames + 1)) and len(other.boxes) == 30
    )
    assert (seen.boxes.xyxy == [80, 40, 104, 100]).all() and seen.camera_motion.shape == (frames, 2, 3)


@pytest.mark.parametrize("upright", [False, True])
def test_between_whole_frames_only_the_rows_and_columns_with_targets_are_searched(detector, upright):
    turn = slice(None, None, -1 if upright else 1)

    def targets(frame):  # one walks, and one stands
        return [(*(5 + frame, 10)[turn], 12, 12), (*(130, 95)[turn], 12, 12)]

    footage = view(targets, 31, size=(160, 120)[turn])
    [seen] = observe(footage)
    assert detector.shapes[:2] == [(120, 160)[turn]] * 2 and np.prod(detector.shapes[2:], 1).max() <= 96 * 96
    [whole] = observe(footage, detect_every=1)
    assert (seen.boxes.xyxy == whole.boxes.xyxy[np.isin(whole.boxes.frame, keyframes(seen))]).all()


@pytest.mark.parametrize("seed", range(10))
def test_cutouts_show_all_that_whole_frames_do(detector, seed):
    random = np.random.default_rng(seed)
    starts, steps = random.uniform(35, [115, 75], (3, 2)), random.uniform(-1, 1, (3, 2))
    lives = np.sort(random.integers(-10, 40, (3, 2)))

    def targets(frame):
        shown = (lives[:, 0] <= frame) & (frame <= lives[:, 1])
        return [(*place, 8, 10) for place in (starts + frame * steps)[shown]]

    [seen], [whole] = (observe(view(targets, 31), detect_every=every) for every in (None, 1))
    assert seen.boxes.xyxy.tolist() == whole.boxes.xyxy[np.isin(whole.boxes.frame, keyframes(seen))].tolist()


def test_a_moving_camera_is_searched_whole(detector):
    observe(view(walker(0), 31, lambda frame: GROUNDS[0][:120, 3 * frame : 3 * frame + 160]))
    assert len(detector.shapes) > 2 and set(detector.shapes) == {(120, 160)}


def test_batches_span_views_and_time(detector):
    observe(view(walker(1), 25), view(walker(2), 25), detect_every=1)
    assert detector.batches == [50]


def test_tiles_are_spent_only_on_small_targets_and_find_each_once(detector):
    [near] = observe(view(lambda frame: [(100, 100, 60, 150)], 1, size=(640, 480)))
    assert len(near.boxes) == 1 and detector.batches == [1, 1]  # the sample, then the frame
    random = np.random.default_rng(0)
    small = [
        (x + random.integers(20), y + random.integers(20), 10, 16)
        for x in range(0, 600, 45)
        for y in (9, 160, 300)
    ]
    rows = np.array([*small, (280, 360, 90, 60)])
    [far] = observe(view(lambda frame: rows, 1, size=(640, 480)))
    overlaps = iou(far.boxes.xyxy[:, None], np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:]]))
    assert len(far.boxes) == len(rows) and overlaps.max(axis=0).min() > 0.7


def test_supplied_boxes_are_kept_exactly_and_described(detector):
    boxes = Boxes.of([2, 25, 25, 40], [[5.1, 40.2, 17.3, 70.7]] * 3 + [[99, 9, 140, 99]], id=[7, 7, 8, 9])
    [seen] = observe(view(walker(0), size=(700, 500)), supplied={"view": boxes})
    assert seen.examined.all() and not detector.batches and seen.boxes.descriptor.any(axis=1).all()
    assert (seen.boxes.xyxy == boxes.xyxy).all() and seen.boxes.id.tolist() == [7, 7, 8, 9]
    assert not len(observe(view(walker(0)), supplied={"view": boxes[:0]})[0].boxes)


@pytest.mark.parametrize("lost", [0, 1, 700])  # bytes that a kill or a full disk cut off
def test_an_interrupted_run_resumes_to_the_same_result(tmp_path, detector, lost):
    views = view(walker(1.5), 90), view(walker(0.5), 30, size=(203, 151))
    whole, cost = observe(*views), sum(detector.batches)
    detector.batches, detector.patience = [], cost - 3
    with pytest.raises(KeyboardInterrupt):
        observe(*views, store=tmp_path)
    for journal in tmp_path.iterdir():
        journal.write_bytes(journal.read_bytes()[: -lost or None])
    detector.batches = []
    for a, b in zip(observe(*views, store=tmp_path), whole, strict=True):
        assert_same(a, b)
    assert 0 < sum(detector.batches) < cost / 2
    detector.batches = []
    assert_same(observe(*views, store=tmp_path)[0], whole[0])
    assert not detector.batches


def test_stored_work_never_answers_for_other_inputs_or_settings(tmp_path, detector):
    file, store = tmp_path / "view.mp4", tmp_path / "store"
    file.write_text("one")
    store.mkdir()

    def works(fps=25, **settings):
        detector.batches = []
        observe(replace(view(walker(0), files=[file]), times=np.arange(5) / fps), store=store, **settings)
        return bool(detector.batches)

    for change in (
        {"span": (2, 5)},
        {"fps": 5},
        {"min_score": 0.2},
        {"classes": ("car",)},
        {"tiles": 2},
        {"detect_every": 2},
    ):
        assert works() and not works() and works(**change)
    assert works() and file.write_text("another") and works()
    detector.key = "retrained"
    assert works() and len(list(store.iterdir())) == 2  # boxes and descriptors


def test_stored_descriptors_never_answer_for_boxes_with_other_scores(tmp_path):
    def hidden(score):
        boxes = Boxes.of(1, [[5, 40, 17, 70], [5, 41, 17, 71]], score=[0.9, score])
        [seen] = observe(view(walker(0), 1), supplied={"view": boxes}, store=tmp_path)
        return not seen.boxes.descriptor[0].any()

    assert hidden(0.9) and not hidden(0.3)


def test_memory_does_not_grow_with_the_pixels_decoded():
    def peak(frames):
        tracemalloc.start()
        observe(replace(view(walker(0)), times=np.arange(frames)))
        result = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return result

    assert peak(480) < peak(150) + 30 * 160 * 120 * 3 * 2


def stream(view, length, at_most=None, **settings):
    """The view's frames fed a few at a time at their own size, as a live source gives them."""
    examiner, describers = observer.load_stages(Detecting(**settings), Linking())
    plan = examiner.plan(view, 1, None)
    watching, chunk = observer.Observer([plan], examiner, describers), None
    frames = list(view.frames())
    for start in range(0, len(frames), length):
        some = frames[start : start + length]
        chunk = chunk.followed_by(some) if chunk else Chunk(plan, some)
        yield from watching.update([chunk], at_most)


@pytest.mark.parametrize("length", [1, 2, 7])
def test_short_chunks_give_what_the_whole_view_gives(length):
    footage = view(walker(2), 30, size=(320, 240))
    pieces = list(stream(footage, length, detect_every=1))
    assert [piece.first for piece in pieces] == list(range(1, 31, length))
    assert np.concatenate([piece.times for piece in pieces]).tolist() == footage.times.tolist()
    collected = module.Collected()
    for piece in pieces:
        collected.add(piece)
    assert_same(collected.join(footage), *observe(footage, detect_every=1))


@pytest.mark.parametrize("every", [None, 1])
@pytest.mark.parametrize("at_most", [1, 3])
def test_a_caller_in_a_hurry_limits_the_detectors_work(detector, at_most, every):
    _, *pieces = stream(view(walker(9), 32), 8, at_most, detect_every=every)
    assert all(piece.examined[-1] for piece in pieces)
    assert 3 * at_most <= sum(detector.batches) <= 4 * at_most + 1


def test_a_stream_is_searched_whole_every_thirty_frames_and_in_cutouts_between(detector):
    pieces = list(stream(view(walker(1), 64), 2, at_most=1))
    frames = [frame for piece in pieces for frame in keyframes(piece)]
    assert [n for n, shape in zip(frames, detector.shapes, strict=True) if shape == (120, 160)] == [
        1,
        2,
        32,
        62,
    ]
    assert np.concatenate([piece.boxes.xyxy[:, 0] for piece in pieces]).tolist() == [5 + n for n in frames]
