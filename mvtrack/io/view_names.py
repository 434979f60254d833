"""The names of views, which become those of their MOT files."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from mvtrack.errors import InputError
from mvtrack.io.limit_checks import check_view_count


def check_view_names(names: Collection[str]) -> None:
    """A view's name becomes that of a file in the output folder."""
    check_view_count(len(names))
    for name in names:
        if not (isinstance(name, str) and name and name == Path(name).name and not name.startswith(".")):
            raise InputError(f"{name!r} cannot name a view: give text that can name a file, such as 'left'")


def named_views(paths: Sequence[Path]) -> dict[str, Path]:
    """Names views by their stems, and tells equal stems apart by their folders or their suffixes."""
    places = [sequence_of(Path(os.path.abspath(path))) for path in paths]  # noqa: PTH100 (keeps a link's name)
    names = [(place.name if place.is_dir() else place.stem).lstrip(".") for place in places]
    folded = [name.casefold() for name in names]
    for k, place in enumerate(places):
        twins = [other for other, name in zip(places, folded, strict=True) if name == folded[k]]
        if len(twins) > 1:
            above = [part for level, part in enumerate(place.parent.parts[::-1], 2) if _differ(twins, level)]
            sibling = sum(other.parent == place.parent for other in twins) > 1
            names[k] = "_".join([*above[:1], names[k], *([place.suffix[1:]] if sibling else [])]).lstrip("./")
    if len({name.casefold() for name in names}) < len(names):
        raise InputError(f"the views' names are not all different ({', '.join(names)}): rename a file")
    return dict(zip(names, paths, strict=True))


def sequence_of(view: Path) -> Path:
    """The folder that names a view: in MOTChallenge's layout, the one above its img1."""
    return view.parent if view.name == "img1" else view


def folder_name(folder: Path) -> str:
    return Path(os.path.abspath(folder)).name  # noqa: PTH100 (keeps a link's name)


def _differ(paths: Sequence[Path], level: int) -> bool:
    return len({path.parts[-level:][0] for path in paths}) > 1
