"""Which of a model's classes are tracked, and under which labels."""

from collections.abc import Sequence

import numpy as np

from mvtrack.classes import CLASSES, DROPPED, UNKNOWN, is_own, label_of, plain_name
from mvtrack.errors import InputError

GENERAL = 80  # classes, as in COCO: from here a model is for everything, cups and sofas too
PLACEHOLDERS = ("item", "object", "label0", "class0", "0")  # what tools call a model's only class
LISTED = 100  # names in a message


def choose_classes(
    names: Sequence[str], wanted: Sequence[str], model: str
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The label of each of a model's classes, DROPPED where it is not wanted; and the own names among them.

    A class is wanted by the model's name for it, or by the built-in class that it means. With none named,
    all are, unless the model is a general one.
    """
    names = [""] if len(names) == 1 and plain_name(names[0]) in PLACEHOLDERS else names
    labels = np.array([label_of(name) for name in names])
    spelt = np.array([plain_name(name) for name in names])
    named = labels != UNKNOWN
    if not wanted:
        general = len(names) >= GENERAL and np.isin(list(CLASSES.values()), labels).all()
        chosen = named & ~(general & is_own(labels))
    else:
        asked = [plain_name(name) for name in wanted]
        chosen = np.isin(spelt, asked) | np.isin(labels, [CLASSES[n] for n in asked if n in CLASSES])
        lacking = [name for name in wanted if plain_name(name) not in {*spelt, *CLASSES}]
        if lacking and named.any():
            raise _no_such_class(lacking[0], names, model)
    if not chosen.any():
        if len(names) == 1 and labels[0] not in CLASSES.values():  # it may be anything, in any language
            return np.array([UNKNOWN]), ()
        raise _no_such_class(",".join(wanted), names, model)
    return np.where(chosen, labels, DROPPED), tuple(np.array(names)[chosen & is_own(labels)].tolist())


def _no_such_class(wanted: str, names: Sequence[str], model: str) -> InputError:
    known = [name for name in dict.fromkeys(names) if label_of(name) != UNKNOWN]
    if not known:
        return InputError(f"{model} does not name its {len(names)} classes")
    listed = ", ".join(known[:LISTED]) + ", ..." * (len(known) > LISTED)
    return InputError(f"--classes: {model} has no class '{wanted}'. Its classes are {listed}")
