"""Finding each view's labels, and refusing those that do not fit it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mvtrack.boxes import NO_ID, Boxes, areas
from mvtrack.classes import CLASSES, PERSON, UNKNOWN, is_own, label_of
from mvtrack.errors import InputError
from mvtrack.io.datasets.layouts import Scene, files_of_views, find_scenes, name_views, read_views
from mvtrack.io.file_names import RECORD
from mvtrack.io.mot.class_numbers import own_names, read_classes
from mvtrack.io.mot.conventions import read_tables
from mvtrack.io.mot.listing import files_for
from mvtrack.io.output.reading import read_result
from mvtrack.io.video.view import View, open_view
from mvtrack.train.scenes.frame_store import LabelledView

MIN_VISIBLE = 0.15  # the share of a target that must show for there to be anything to learn
MAX_OUTSIDE = 0.15  # the share of boxes that may lie mostly outside the frame
CORNER = 0.55  # of the frame's sides: labels that never go further may be for a smaller frame


def read_labelled_views(
    paths: Sequence[Path], labels: Path | None, frames: tuple[int, int] | None, read_as: Sequence[str]
) -> list[LabelledView]:
    """The views of all scenes at or below `paths`, labelled by their truth or from the folder `labels`."""
    scenes = scenes_at(paths, labels)
    labelled: list[LabelledView] = []
    identities = 0
    for number, scene in enumerate(scenes):
        if not scene.views:
            raise InputError(f"scene {scene.name} in {scene.folder} has no videos or images to train on")
        views = [open_view(path, name) for name, path in scene.views.items()]
        folder = labels
        if labels and (len(scenes) > 1 or (labels / scene.name).is_dir()):
            folder = labels / scene.name
        tables = labels_in(folder, views, read_as) if folder else truth_of(scene, read_as)
        tables = [cut_to_frame(view, boxes, frames) for view, boxes in zip(views, tables, strict=True)]
        classes = own_classes(tables, scene, folder, read_as)
        ids = np.unique(np.concatenate([boxes.id for boxes in tables]))
        for view, boxes in zip(views, tables, strict=True):
            if len(boxes):
                boxes = boxes.with_ids(identities + ids.searchsorted(boxes.id))
                labelled.append(LabelledView(number, view, boxes, classes))
        identities += len(ids)
    if scenes and not labelled:
        within = " in frames {}:{}".format(*frames) if frames else ""
        raise InputError(f"{', '.join(map(str, paths))}: there is no labelled box{within}")
    return labelled


def scenes_at(paths: Sequence[Path], labels: Path | None) -> list[Scene]:
    """Several paths with one folder of labels are the views of one scene, as `track` took them."""
    scenes = [scene for path in paths for scene in find_scenes(path)]
    if labels is None or len(paths) < 2 or (labels / scenes[0].name).is_dir():
        return scenes
    if any(len(scene.views) > 1 for scene in scenes):
        raise InputError(f"{labels} needs a folder of labels for each scene, such as {scenes[0].name}")
    return [Scene(labels.name, labels.parent, name_views(paths))]


def truth_of(scene: Scene, read_as: Sequence[str]) -> list[Boxes]:
    if not scene.truth_files:
        raise InputError(
            f"scene {scene.name} in {scene.folder} has no labels: add gt/<view>.txt, "
            "or run `mvtrack track` on it and give that output as --labels"
        )
    if missing := [view for view in scene.views if len(scene.views) > 1 and not scene.truth_files.get(view)]:
        raise InputError(f"scene {scene.name} in {scene.folder} has no labels for {missing[0]}")
    files = files_for(list(scene.views), scene.truth_files, scene.folder)
    return list(replace(scene, truth_files=files).truth(read_as).values())


def labels_in(folder: Path, views: Sequence[View], read_as: Sequence[str]) -> list[Boxes]:
    """A tracker's boxes count in full, those that it filled in too."""
    tables = read_views(folder, [view.name for view in views], read_as)
    if (folder / RECORD).exists():  # our own output also knows each identity's class and each view's size
        tracked = {view.name: view for view in read_result(folder).views}
        for view in views:
            if seen := tracked.get(view.name):
                if seen.source and seen.size != view.size:
                    sizes = "{}x{}".format(*seen.size), "{}x{}".format(*view.size)
                    raise InputError(f"{folder} was tracked at {sizes[0]}, but {view.path} is {sizes[1]}")
                tables[view.name] = seen.boxes
    return [replace(boxes, score=np.ones(len(boxes))) for boxes in tables.values()]


def own_classes(
    tables: Sequence[Boxes], scene: Scene, folder: Path | None, read_as: Sequence[str]
) -> tuple[str, ...]:
    """The names of the classes that are not built in. Only a scene that has any is read again."""
    labels = {label for boxes in tables for label in boxes.label[is_own(boxes.label)].tolist()}
    if not labels:
        return ()
    files = files_of_views(folder, list(scene.views)) if folder else scene.truth_files
    names = [name for table in read_tables(files, read_as).values() for name in table.names]
    own = own_names([*names, *(read_classes(folder / "det") if folder else ())])
    if nameless := labels - set(map(label_of, own)):
        raise InputError(f"nothing names class {min(nameless)} of {scene.name}: is its classes.json missing?")
    return own


def cut_to_frame(view: View, boxes: Boxes, frames: tuple[int, int] | None) -> Boxes:
    """The boxes to learn from, cut to the frame. One of no known class is a person."""
    inside = boxes.xyxy.clip(0, np.tile(view.size, 2))
    shown = areas(inside) / np.maximum(areas(boxes.xyxy), 1e-9)
    if len(boxes):
        check(view, boxes, shown, frames)
    label = np.where(boxes.label == UNKNOWN, PERSON, boxes.label)
    known = np.isin(label, list(CLASSES.values())) | is_own(label)
    kept = (np.minimum(shown, boxes.score) >= MIN_VISIBLE) & known
    boxes = replace(boxes, xyxy=inside, label=label)[kept]
    return boxes[boxes.rows(*frames)] if frames else boxes


def check(view: View, boxes: Boxes, shown: np.ndarray, frames: tuple[int, int] | None) -> None:
    subject, size = f"the labels of {view.path}", "{}x{}".format(*view.size)
    if (boxes.id == NO_ID).any():
        raise InputError(f"{subject} have boxes without an ID: `mvtrack associate` gives detections theirs")
    last = int(boxes.frame[-1])
    if min(last, frames[1] if frames else last) > len(view.times):
        raise InputError(
            f"{subject} reach frame {last}, but it has {len(view.times)} frames: if they are its labels, "
            f"and it was only cut short, give --frames 1:{len(view.times)}"
        )
    if (outside := np.mean(shown < 0.5)) > MAX_OUTSIDE:
        raise InputError(
            f"{subject} do not fit its {size} frames: {outside:.0%} of the boxes lie mostly outside. For "
            f"labels made at another size give --read-as WxH:{size}, and for corners --read-as corners"
        )
    if (boxes.xyxy[:, 2:] < CORNER * np.array(view.size)).all():
        logging.getLogger(__name__).warning(
            f"{subject} all lie in the top left of its {size} frames: "
            f"if they were made at a smaller size, give --read-as WxH:{size}"
        )
