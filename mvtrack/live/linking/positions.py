"""Where each identity is on the ground: by the fixed cameras if one shows it, or else by those that move."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import hypot

import numpy as np

from mvtrack.geometry.rig import Rig
from mvtrack.live.identity_table import Identity
from mvtrack.live.linking.calibrator import only
from mvtrack.live.linking.online_associator import OnlineAssociator
from mvtrack.live.linking.pose_follower import PoseFollower

logger = logging.getLogger(__name__)


class Positions:
    def __init__(
        self, associator: OnlineAssociator, points: Mapping[str, np.ndarray], background: bool
    ) -> None:
        self.associator, self.points, self.background = associator, points, background
        self._followers: dict[tuple[str, ...], PoseFollower] = {}
        self.rig, self._rigs = associator.rig, [associator.rig]  # with the last fit of the moving cameras
        self.zoned = self.rig  # the same, without grounds that the zones cannot have been drawn on
        self._adrift: set[str] = set()  # the views on those
        self._first_group = self._last_group = 0

    def update(
        self, seconds: float, groups: Sequence[Sequence[str]]
    ) -> dict[Identity, tuple[float, float, float, int]]:
        """The x, y, speed and group of each, to the millimetre. The views of `groups` share IDs."""
        associator, found = self.associator, dict[Identity, tuple[np.ndarray, int]]()
        moving = [tuple(names) for names in groups if any(name in associator.moving for name in names)]
        self._followers = {names: self._followers.get(names) or self._follow(names) for names in moving}
        for follower in self._followers.values():
            follower.update(seconds, associator.rig, self.points)
            found |= {
                own.current: (motion, follower.group or 0)
                for own, motion in follower.snapshots.at(seconds).items()
            }
        for ground in associator.grounds:
            for node, motion in ground.snapshots.at(seconds).items():
                if identity := associator.identities.by_node.get(node):
                    found[identity] = motion, ground.group
        self._join_rigs([*(follower.fitted for follower in self._followers.values()), associator.rig])
        return {identity: (*_round(*motion.tolist()), group) for identity, (motion, group) in found.items()}

    def _join_rigs(self, rigs: list[Rig]) -> None:
        """`rig` stays one object until a part of it changes."""
        if list(map(id, rigs)) != list(map(id, self._rigs)):
            cameras = {name: camera for rig in rigs for name, camera in rig.cameras.items()}
            groups = {name: group for rig in rigs for name, group in rig.groups.items()}
            scales = {group: scale for rig in rigs for group, scale in rig.scales.items()}
            self.rig, self._rigs = replace(rigs[-1], cameras=cameras, groups=groups, scales=scales), rigs
            known, self._adrift = (
                self._adrift,
                {name for rig in rigs[:-1] if self._is_adrift(rig) for name in rig.cameras},
            )
            self.zoned = only(self.rig, cameras.keys() - self._adrift)
            for name in sorted(self._adrift - known):
                logger.warning(
                    f"{name}: its ground is new (group {groups[name]}): no points or zones lie on it"
                )

    def _is_adrift(self, rig: Rig) -> bool:
        """Whether moving cameras have left the user's plan or, without one, their first ground."""
        if rig.cameras.keys() & self.associator.rig.cameras.keys():
            return False
        return any(
            not rig.is_surveyed(group) and (bool(self.points) or group != self._first_group)
            for group in rig.scales
        )

    def _follow(self, names: Sequence[str]) -> PoseFollower:
        feeds, number = (
            [self.associator.feeds[name] for name in names],
            partial(self._number_group, len(names)),
        )
        return PoseFollower(feeds, self.associator.identities, number, self.background)

    def _number_group(self, views: int) -> int:
        """Past those that the other views' fixed cameras may come to have."""
        self._last_group = max(self._last_group, len(self.associator.feeds) - views) + 1
        self._first_group = self._first_group or self._last_group
        return self._last_group


def _round(x: float, y: float, *velocity: float) -> tuple[float, float, float]:
    return round(x, 3), round(y, 3), round(hypot(*velocity), 3)
