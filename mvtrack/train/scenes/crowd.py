"""Crowding: the targets of another frame of the same view, pasted in among a frame's own.

Occlusion is what a tracker finds hardest, and what a short clip shows least.
"""

import cv2
import numpy as np

CONTRAST = 44  # levels, summed over the colours, by which a target's pixels differ from the background
CLOSING = np.ones((3, 3), np.uint8)


def crowd(images: list[np.ndarray], boxes: list[np.ndarray], background: np.ndarray) -> np.ndarray:
    """The first image with the targets of all, each hidden by those that stand lower in the frame.

    A target is what differs from the view's background inside its box. If the camera moves, that is most
    of the box, and a rectangle is pasted.
    """
    result = images[0].copy()
    differences = (cv2.transform(cv2.absdiff(image, background), np.ones((1, 3))) for image in images)
    masks = [cv2.morphologyEx((d > CONTRAST).astype("u1"), cv2.MORPH_CLOSE, CLOSING) for d in differences]
    targets = [
        (*box, source) for source, xyxy in enumerate(boxes) for box in xyxy.round().astype(int).tolist()
    ]
    for left, top, right, bottom, source in sorted(targets, key=lambda target: target[3]):
        window = np.s_[top:bottom, left:right]
        np.copyto(result[window], images[source][window], where=masks[source][window][..., None] > 0)
    return result
