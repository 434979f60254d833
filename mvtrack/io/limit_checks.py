"""Refusing input that is past the limits."""

from mvtrack.errors import InputError
from mvtrack.limits import MAX_FRAME_NUMBER, MAX_FRAME_SIDE, MAX_VIEWS


def check_view_count(count: int) -> None:
    if count > MAX_VIEWS:
        raise InputError(f"{count} views in one scene, and the limit is {MAX_VIEWS}")


def check_footage(path: object, size: tuple[int, int], frames: int) -> None:
    if max(size) > MAX_FRAME_SIDE:
        raise InputError(f"{path} is {size[0]}x{size[1]}; the limit is {MAX_FRAME_SIDE} pixels a side")
    if frames > MAX_FRAME_NUMBER:
        raise InputError(f"{path} has more than {MAX_FRAME_NUMBER} frames, the limit: cut it into parts")
