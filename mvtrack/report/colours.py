"""A colour for each identity, chosen so that targets that come near each other can be told apart."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import coo_array

from mvtrack import spool
from mvtrack.boxes import centres
from mvtrack.step_tree import StepTree
from mvtrack.tables import Observation

Colour = tuple[int, int, int]  # RGB
Colours = Callable[[int], Colour]  # by identity

# All are light enough for black text.
PALETTE: list[Colour] = [
    (255, 84, 84),
    (64, 200, 255),
    (255, 226, 40),
    (60, 214, 84),
    (240, 104, 255),
    (255, 152, 32),
    (128, 140, 255),
    (96, 255, 214),
    (255, 178, 204),
    (188, 255, 110),
    (255, 216, 160),
    (190, 150, 104),
    (24, 172, 160),
    (255, 96, 170),
    (164, 170, 30),
    (200, 188, 255),
]
ALIKE = 130.0  # the distance between two colours at which they begin to look alike
SAME = 10.0  # how much worse it is for two neighbours to have one colour
SAMPLED, EVERY = 50_000, 0.3  # boxes of a view among which neighbours are sought, and seconds between them
NEIGHBOURS = 8  # of each box
REACH = 0.1  # of the frame's side: a neighbour this far off matters half as much


def colour_by_number(identity: int) -> Colour:
    """For tracks whose future neighbours are not known."""
    return PALETTE[(identity - 1) % len(PALETTE)]


def choose_colours(views: Sequence[Observation]) -> Colours:
    """Each identity in turn takes the colour that is least like those of its neighbours."""
    ids = np.unique(np.concatenate([spool.distinct(view.boxes.id) for view in views]))
    a, b, weight = map(np.concatenate, zip(*map(_neighbours, views), strict=True))
    nearness = coo_array((weight, (ids.searchsorted(a), ids.searchsorted(b))), (len(ids), len(ids)))
    graph = (nearness + nearness.T).tocsr()
    palette = np.multiply(PALETTE, [1.0, 1.4, 0.7])  # the eye is keenest for green
    likeness = np.exp(-((np.linalg.norm(palette[:, None] - palette, axis=2) / ALIKE) ** 2) * 2)
    likeness += SAME * np.eye(len(PALETTE))
    clashes, chosen = np.zeros((len(ids), len(PALETTE))), {}
    for k, identity in enumerate(ids.tolist()):
        own = int(np.argmin(clashes[k] + 1e-9 * ((np.arange(len(PALETTE)) - identity + 1) % len(PALETTE))))
        near = slice(graph.indptr[k], graph.indptr[k + 1])
        clashes[graph.indices[near]] += np.sqrt(graph.data[near, None]) * likeness[own]
        chosen[identity] = PALETTE[own]
    return chosen.__getitem__


def _neighbours(view: Observation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of identities in one frame, and how near each pair is, from 0 to 1."""
    step = max(len(view.boxes) // SAMPLED + 1, int(EVERY / view.interval))
    boxes = spool.select(view.boxes, lambda block: (block.frame - view.first) % step == 0)
    points = centres(boxes.xyxy) / max(view.size)
    found = StepTree(points, boxes.frame).query(points, boxes.frame, NEIGHBOURS + 1, 2)
    distance, other = (column[:, 1:] for column in found)  # the nearest is the box itself
    own, rank = np.nonzero(np.isfinite(distance))
    return boxes.id[own], boxes.id[other[own, rank]], 1 / (1 + (distance[own, rank] / REACH) ** 2)
