"""Noticing that the default detector is blind because the footage was filmed from the air."""

import cv2
import numpy as np

from mvtrack import spool
from mvtrack.boxes import Boxes, sizes
from mvtrack.resizing import fit
from mvtrack.settings import Detecting, Linking
from mvtrack.tables import Observation, Result

FEW = 5  # strong boxes in an examined frame
TINY = 0.04  # of the frame's long side, along a target's
THUMBNAIL = 320  # pixels
PLUMB = np.radians(5)  # from the vertical
# Times their share by chance. Nine in ten of VisDrone's clips have fewer plumb edges than this.
UPRIGHT = 1.5


def aerial_hint(result: Result, detecting: Detecting, linking: Linking) -> str | None:
    """Names the aerial weights, which their terms keep from ever being chosen for the user."""
    if linking.weights or detecting.detections or detecting.detector != Detecting.detector:
        return None
    names = [v.name for v in result.views if _finds_little(v, result.detections[v.name]) and _is_aerial(v)]
    if not names:
        return None
    return (
        f"the default detector found little in {', '.join(names)}. If that was filmed from the air, give "
        "--weights weights/aerial.safetensors, from mvtrack's repository (CC BY-NC-SA 3.0, academic use)"
    )


def _finds_little(view: Observation, boxes: Boxes) -> bool:
    some = spool.sample(boxes.without_appearance())
    extents = sizes(some.xyxy[some.score >= view.strong]).max(axis=1) / max(view.size)
    frames = view.examined.sum() * (len(some) / len(boxes) if len(boxes) else 1)
    return bool(len(extents) < FEW * frames and (extents > TINY).sum() < frames / 2)


def _is_aerial(view: Observation) -> bool:
    """Near the ground, walls, doors and poles fill a picture with plumb edges."""
    if view.source is None:
        return False
    [(_, image)] = view.source.read([view.first + len(view.times) // 2], fit(view.size, THUMBNAIL))
    grey = cv2.GaussianBlur(image.mean(axis=2), (0, 0), 1)
    across, down = np.abs(cv2.Scharr(grey, -1, 1, 0)), np.abs(cv2.Scharr(grey, -1, 0, 1))
    strength = np.hypot(across, down)
    plumb = strength[np.arctan2(down, across) < PLUMB].sum()
    return bool(plumb < UPRIGHT * strength.sum() * PLUMB / (np.pi / 2))
