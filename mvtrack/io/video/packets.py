"""What a video's packets tell without being decoded: when its frames were taken, and if any are missing."""

from array import array
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import av
import numpy as np
from av.container import InputContainer

from mvtrack.limits import MAX_FRAME_NUMBER

NO_STAMP = -(2**62)
SHORTFALL = 0.5  # seconds by which a whole file may end before its stated duration
MAX_REORDERING = 32  # frames by which a codec may store one away from where it is shown
MAX_STUMBLES = 0.1  # the share of timestamps that may fail to advance, in a clock that is still believed
INSTANT = 1e-4  # seconds between frames with one timestamp


@dataclass(frozen=True)
class Packets:
    stamps: np.ndarray  # sorted
    keys: np.ndarray  # the stamps of frames that need no others
    orderly: bool  # every packet has a stamp of its own, on a clock that never restarts
    whole: bool

    @classmethod
    def of(cls, container: InputContainer) -> Self:
        stream = video_stream(container)
        stamps, keys, end, corrupt = array("q"), array("q"), 0.0, False
        with suppress(av.FFmpegError):
            for packet in container.demux():
                if packet.pts is not None:  # of any stream, as the stated duration may be the sound's
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream_index == stream.index and packet.size and not packet.is_discard:
                    stamps.append(stamp_of(packet))
                    corrupt = packet.is_corrupt
                    if packet.is_keyframe:
                        keys.append(stamp_of(packet))
                if len(stamps) > MAX_FRAME_NUMBER:
                    break
        stated = (container.duration or 0) / av.time_base
        if container.format.name == "avi":  # its duration is scaled to what is left of the file
            stated = float(stream.frames * (stream.time_base or 0))
        moved = np.abs(np.argsort(stamps) - np.arange(len(stamps))).max(initial=0)
        orderly = NO_STAMP not in stamps and len(np.unique(stamps)) == len(stamps) and moved <= MAX_REORDERING
        return cls(np.sort(stamps), np.array(keys), orderly, not corrupt and not 0 < end < stated - SHORTFALL)


def video_stream(container: InputContainer) -> av.VideoStream:
    """The footage, and not a cover picture or a camera's preview."""
    return max(
        container.streams.video,
        key=lambda s: (not s.disposition & s.disposition.attached_pic, s.width if s.codec_context else 0),
    )


def stamp_of(item: av.Packet | av.VideoFrame) -> int:
    return NO_STAMP if item.pts is None else item.pts


def clock(stamps: np.ndarray, tick: float, rate: float) -> np.ndarray:
    """Increasing seconds from 0, for frames in the order shown. Joined files may restart their clock."""
    steps = np.diff(stamps)
    if NO_STAMP in stamps or (steps <= 0).sum() > MAX_STUMBLES * len(steps):
        return np.arange(len(stamps)) / rate
    mended = np.select([steps < 0, steps == 0], [1 / rate - steps * tick, INSTANT])
    return (stamps - stamps[0]) * tick + np.append(0, mended.cumsum())
