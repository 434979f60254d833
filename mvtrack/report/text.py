"""Text on a picture, placed where it hides no small target and no other text."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from mvtrack.boxes import areas, centres, intersections
from mvtrack.report.colours import Colour, Colours

FONT, FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.45
PADDING = 2  # pixels round the text
BLACK, WHITE = (0, 0, 0), (255, 255, 255)
# The places of a label, from the most wanted: a point of its box, and from there, in label sizes, its corner.
_AROUND = [(0, 0, 0, -1), (1, 0, -1, -1), (0, 1, 0, 0), (1, 0, 0, 0), (0, 0, -1, 0), (1, 1, -1, 0)]
_AWAY = [(0.5, 0, -0.5, -1), (1, 0, 0, -1), (0, 0, -1, -1), (0.5, 1, -0.5, 0), (1, 1, 0, 0), (0, 1, -1, 0)]
PLACES = np.array(
    [
        *_AROUND,
        *(
            (u, v, x + far * (2 * u - 1) * 0.8, y + far * (2 * v - 1))
            for far in (0.6, 1.7, 2.8)
            for u, v, x, y in _AWAY
        ),
    ]
)
RANK = 0.004  # what each later place costs, as a share of a target hidden
STAYING = 0.06  # what it is worth that a label does not jump
CROWD = 150  # boxes in a picture, past which there is no room to seek


@lru_cache(4096)
def letter(text: str, ink: Colour, paper: Colour) -> np.ndarray:
    """The picture of a text."""
    text = text.encode(errors="replace").decode()  # a file's name need not be valid Unicode
    (width, height), _ = cv2.getTextSize(text, FONT, FONT_SCALE, 1)
    patch = np.full((height + 2 * PADDING, width + 2 * PADDING, 3), paper, np.uint8)
    cv2.putText(patch, text, (PADDING, height + PADDING - 2), FONT, FONT_SCALE, ink, 1, cv2.LINE_AA)
    return patch


def draw_text(
    image: np.ndarray, text: str, left: float, top: float, ink: Colour = WHITE, paper: Colour = BLACK
) -> None:
    """Moved as needed to stay in the image."""
    patch = letter(text, ink, paper)[: image.shape[0], : image.shape[1]]
    height, width = patch.shape[:2]
    x, y = int(max(min(left, image.shape[1] - width), 0)), int(max(min(top, image.shape[0] - height), 0))
    image[y : y + height, x : x + width] = patch


class Labels:
    """Draws each frame's IDs, and remembers their places so that they do not flicker."""

    def __init__(self, colours: Colours) -> None:
        self.colours = colours
        self.places: dict[int, int] = {}

    def draw(self, image: np.ndarray, ids: Sequence[int], xyxy: np.ndarray) -> None:
        """`xyxy` are the targets, in the image's pixels."""
        spots = self.place(ids, xyxy, image.shape[1::-1])
        middles = centres(spots)
        ends = np.hstack([middles, middles.clip(xyxy[:, :2], xyxy[:, 2:])]).astype(int).tolist()
        for identity, (x, y, *near) in zip(ids, ends, strict=True):
            if self.places[identity] >= len(_AROUND):
                cv2.line(image, (x, y), near, self.colours(identity), 1, cv2.LINE_AA)
        for identity, (left, top, _, _) in zip(ids, spots.tolist(), strict=True):
            draw_text(image, str(identity), left, top, BLACK, self.colours(identity))

    def place(self, ids: Sequence[int], xyxy: np.ndarray, size: Sequence[int]) -> np.ndarray:
        """Each label's corners (N, 4)."""
        shapes = np.array([letter(str(k), BLACK, self.colours(k)).shape[1::-1] for k in ids]).reshape(
            -1, 1, 2
        )
        places = PLACES[: 1 if len(ids) > CROWD else None]
        near = xyxy[:, None, :2] + places[:, :2] * (xyxy[:, None, 2:] - xyxy[:, None, :2])
        corner = np.maximum(np.minimum(near + places[:, 2:] * shapes, size - shapes), 0).astype(int)
        spots = np.concatenate([corner, corner + shapes], axis=2).astype(np.float32)  # (N, places, 4)
        chosen = np.zeros(len(ids), int)
        if 0 < len(ids) <= CROWD:
            targets = xyxy.astype(np.float32)
            cost = intersections(spots[:, :, None], targets) @ (1 / np.maximum(areas(targets), 1))
            cost += RANK * np.arange(len(places))
            for row, identity in enumerate(ids):
                if identity in self.places:
                    cost[row, self.places[identity]] -= STAYING
            for row in range(len(ids)):
                chosen[row] = cost[row].argmin()
                cost += intersections(spots, spots[row, chosen[row]]) > 0
        self.places = dict(zip(ids, chosen.tolist(), strict=True))
        return spots[np.arange(len(ids)), chosen]
