"""What a video's packets tell without being decoded: when its frames were taken, and if any are missing."""

from array import array
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import av
import numpy as np
from av.container import InputContainer

from mvtrack.io.video.decoding import video_stream
from mvtrack.limits import MAX_FRAME_NUMBER

NO_STAMP = -(2**62)
SHORTFALL = 0.5  # seconds by which a whole file may end before its stated duration
MAX_REORDERING = 32  # frames by which a codec may store one away from where it is shown


@dataclass(frozen=True)
class Packets:
    stamps: np.ndarray  # sorted
    keys: np.ndarray  # the stamps of frames at which decoding can start
    orderly: bool  # every packet has a stamp of its own, on a clock that never restarts
    whole: bool

    @classmethod
    def of(cls, container: InputContainer) -> Self:
        stream = video_stream(container)
        stamps, keys, end, corrupt = array("q"), array("q"), 0.0, False
        order = array("q")  # the stamps for decoding, which show a small step back that reordering hides
        with suppress(av.FFmpegError):
            for packet in container.demux():
                if packet.pts is not None:  # of any stream, as the stated duration may be the sound's
                    end = max(end, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
                if packet.stream_index == stream.index and packet.size and not packet.is_discard:
                    stamps.append(stamp_of(packet))
                    order.extend(() if packet.dts is None else (packet.dts,))
                    corrupt = packet.is_corrupt
                    if packet.is_keyframe:
                        keys.append(stamp_of(packet))
                if len(stamps) > MAX_FRAME_NUMBER:
                    break
        stated = (container.duration or 0) / av.time_base
        if container.format.name == "avi":  # its duration is scaled to what is left of the file
            stated = float(stream.frames * (stream.time_base or 0))
        end -= min(container.start_time or 0, 0) / av.time_base  # a clock that wraps starts below 0
        moved = np.abs(np.argsort(stamps) - np.arange(len(stamps))).max(initial=0)
        orderly = NO_STAMP not in stamps and len(np.unique(stamps)) == len(stamps) and moved <= MAX_REORDERING
        orderly &= bool((np.diff(order) >= 0).all())
        return cls(np.sort(stamps), np.array(keys), orderly, not corrupt and not 0 < end < stated - SHORTFALL)


def stamp_of(item: av.Packet | av.VideoFrame) -> int:
    return NO_STAMP if item.pts is None else item.pts
