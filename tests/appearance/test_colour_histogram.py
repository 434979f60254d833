import numpy as np
import pytest

from mvtrack.appearance.colour_histogram import describe
from mvtrack.boxes import Boxes

RED, BLUE = (150, 60, 60), (60, 60, 150)


def descriptors(people, scores=1.0):
    """People are (box, top colour, bottom colour), drawn in order."""
    image = np.full((200, 300, 3), 120, np.uint8)
    for (left, top, right, bottom), shirt, trousers in people:
        image[top:bottom, left:right], image[(top + bottom) // 2 : bottom, left:right] = shirt, trousers
    return describe({1: image}, Boxes.of(1, [box for box, _, _ in people], score=scores)).astype(float)


def test_a_descriptor_follows_colours_and_their_order_but_not_size():
    small, large, swapped = descriptors(
        [((0, 0, 10, 24), RED, BLUE), ((50, 0, 110, 180), RED, BLUE), ((150, 0, 210, 180), BLUE, RED)]
    )
    assert small @ large == pytest.approx(1, abs=0.01) and large @ swapped < 0.6


def test_the_ground_in_a_loose_box_counts_for_little():
    def on(ground):
        image = np.full((120, 100, 3), ground, np.uint8)
        image[:, 50:62] = RED  # off the middle of its box
        return describe({1: image}, Boxes.of(1, [[30, 0, 70, 120]]))[0].astype(float)

    assert on((40, 120, 40)) @ on((220, 220, 220)) > 0.8


def test_what_hides_a_target_is_not_part_of_its_descriptor():
    alone, partly, mostly, _, front = descriptors(
        [
            *(((left, 0, left + 40, 120), RED, RED) for left in (0, 100, 200)),
            *(((left, 0, left + 40, 130), BLUE, BLUE) for left in (124, 210)),
        ]
    )
    assert alone @ partly == pytest.approx(1, abs=0.01) and not mostly.any() and front.any()


def test_a_doubtful_box_hides_nothing_and_one_outside_shows_nothing():
    boxes = [(0, 0, 40, 120), (0, 0, 40, 130), (290, 0, 340, 120), (9, 9, 9, 9)]
    found = descriptors([(box, RED, RED) for box in boxes], [0.99, 0.4, 1, 1])
    assert found.any(axis=1)[:3].tolist() == [True, True, False] and np.isfinite(found).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_descriptor_depends_on_its_own_frame_alone_and_not_on_the_order_of_rows(seed):
    random = np.random.default_rng(seed)
    images = dict(enumerate(random.integers(0, 256, (9, 60, 80, 3), np.uint8)))
    near = random.uniform(-10, 70, (150, 2))
    xyxy = np.hstack([near, near + random.uniform(2, 30, (150, 2))])
    boxes = Boxes.of(random.integers(0, 9, 150), xyxy, score=random.uniform(0.5, 1, 150))
    alone = np.concatenate([describe(images, boxes[rows][::-1])[::-1] for _, rows in boxes.by_frame()])
    assert np.allclose(describe(images, boxes), alone, atol=1e-3) and 0.2 < alone.any(axis=1).mean() < 0.9
