"""`rig.json`: each view's camera, in OpenCV's conventions."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from mvtrack.geometry.camera import Camera
from mvtrack.geometry.rig import Rig, Scale

FORMAT = 1


def read_rig(path: Path) -> Rig:
    """From a rig file, or from the output folder that holds one."""
    record = json.loads((path / "rig.json" if path.is_dir() else path).read_bytes())
    views = record["views"]
    groups = {name: view.get("group", 1) for name, view in views.items()}
    scales = {int(group): Scale(**scale) for group, scale in record.get("scales", {}).items()}
    return Rig(
        {name: _camera(view) for name, view in views.items()},
        groups,
        dict.fromkeys(groups.values(), Scale("rig")) | scales,
        {name: view["error"] for name, view in views.items() if "error" in view},
        record.get("notes", {}),
    )


def write_rig(path: Path, rig: Rig) -> None:
    views = {name: _describe(camera) | {"group": rig.groups[name]} for name, camera in rig.cameras.items()}
    for name, error in rig.errors.items():
        views[name]["error"] = round(error, 4)
    scales = {group: asdict(scale) for group, scale in rig.scales.items()}
    record = {"format": FORMAT, "views": views, "scales": scales, "notes": rig.notes}
    path.write_text(json.dumps(record) + "\n", encoding="utf-8")


def _camera(view: Mapping[str, Any]) -> Camera:
    poses = view.get("poses", {"frames": [1], "rvec": [view["rvec"]], "tvec": [view["tvec"]]})
    rotation = Rotation.from_rotvec(poses["rvec"]).as_matrix()
    centre = -np.einsum("pji,pj->pi", rotation, poses["tvec"])
    lens = np.array(view["K"], float), np.array(view["dist"], float)
    return Camera(tuple(view["size"]), *lens, rotation, centre, np.array(poses["frames"]))


def _describe(camera: Camera) -> dict[str, Any]:
    """A moving camera's `rvec` and `tvec` are those of its first pose."""
    rvec = Rotation.from_matrix(camera.rotation).as_rotvec().round(7).tolist()
    tvec = (-np.einsum("pij,pj->pi", camera.rotation, camera.centre)).round(5).tolist()
    lens = {"size": camera.size, "K": camera.K.round(4).tolist(), "dist": camera.dist.round(7).tolist()}
    poses = {"poses": {"frames": camera.frames.tolist(), "rvec": rvec, "tvec": tvec}} if camera.moves else {}
    return lens | {"rvec": rvec[0], "tvec": tvec[0]} | poses
