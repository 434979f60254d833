import numpy as np
import pytest

from mvtrack.classes import CLASSES, DROPPED, is_own, label_of, names_by_label
from mvtrack.detect.class_choice import choose_classes
from mvtrack.errors import InputError
from mvtrack.settings import Detecting

YARD = ["worker", "Fork-lift", "van", "car", "tricycle"]
EVERYTHING = [*CLASSES, "sports ball", *(f"thing {number}" for number in range(73))]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("pickup truck", "truck"),
        ("small car", "car"),
        ("SmallCars", "car"),
        ("large-vehicle", "truck"),
        ("motor bike", "motorcycle"),
        ("Person_sitting", "person"),
        ("person on bike", "person"),
        ("Pedestrians", "person"),
    ],
)
def test_other_words_for_the_built_in_classes(name, meant):
    assert label_of(name) == CLASSES[meant]


def test_any_other_name_has_a_label_of_its_own_however_it_is_spelt():
    names = ["tricycle", "awning tricycle", "bus stop", "human face", "ball", "球", "车", "forklift"]
    labels = np.array([label_of(name) for name in names])
    assert is_own(labels).all() and [names_by_label(names)[label] for label in labels] == names
    assert {label_of(name) for name in ("Fork lift", "fork_lift", "ForkLift")} == {
        600547039
    }  # stored in det/


def chosen(names, *wanted):
    labels, own = choose_classes(names, wanted, "model")
    kept = Detecting(classes=wanted).keeps(labels)
    assert (kept == (labels != DROPPED)).all()
    return [names_by_label(own)[label] for label in labels[kept]]


def test_by_default_a_models_own_classes_are_tracked_but_not_all_of_a_general_models():
    assert chosen(YARD) == ["person", "Fork-lift", "car", "car", "tricycle"]
    assert chosen(EVERYTHING) == list(CLASSES)


def test_a_class_is_chosen_by_the_models_name_or_by_ours():
    assert chosen(YARD, "forklift", "person") == ["person", "Fork-lift"]
    assert chosen(YARD, "car", "bus") == ["car", "car"] and chosen(YARD, "van") == ["car"]
    assert chosen(EVERYTHING, "sports ball") == ["sports ball"]


def test_a_models_only_class_is_tracked_by_any_name():
    assert chosen(["ball"]) == ["ball"]
    assert chosen(["item"]) == chosen(["item"], "ball") == chosen(["peatón"], "person") == ["unknown"]
    assert chosen(["LABEL_0"]) == ["unknown"] and chosen(["LABEL_0", "LABEL_1"]) == ["LABEL_0", "LABEL_1"]


@pytest.mark.parametrize("wanted", [("car", "frklift"), ("bus",)])
def test_a_class_that_the_model_lacks_is_refused_with_those_that_it_has(wanted):
    with pytest.raises(InputError, match=f"no class '{wanted[-1]}'.*worker, Fork-lift"):
        chosen(YARD, *wanted)
