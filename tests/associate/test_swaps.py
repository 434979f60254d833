import numpy as np

from mvtrack import pipeline
from mvtrack.boxes import Boxes
from mvtrack.tables import Observation

FRAMES = np.arange(1, 201)


def identities(*wearers, hidden=()):
    """Targets that stand apart, each given as the look that it has on each frame. Their ids by frame."""
    random = np.random.default_rng(0)
    clothes = random.normal(size=(9, 32))
    tables = [
        Boxes.of(
            FRAMES,
            np.tile([100 * place, 0, 100 * place + 20, 50], (len(FRAMES), 1)),
            descriptor=clothes[worn] + random.normal(0, 0.5, (len(FRAMES), 32)),
        )
        for place, worn in enumerate(wearers)
    ]
    boxes = Boxes.concatenate(tables)
    view = Observation(
        "view", (640, 480), 1, FRAMES / 10, FRAMES > 0, boxes[~np.isin(boxes.frame, hidden)], 0.5
    )
    tracks = pipeline.link([view]).tracks["view"]
    return [tracks.id[tracks.xyxy[:, 0] == 100 * place] for place in range(len(wearers))]


def changing(before, after):
    return np.where(FRAMES <= 100, before, after)


def test_two_targets_that_motion_took_for_each_other_get_their_ids_back():
    first, second, third = identities(changing(0, 1), changing(1, 0), changing(2, 2), hidden=range(97, 105))
    assert (first[:96] == second[-96:]).all() and (second[:96] == first[-96:]).all()
    assert len({first[0], second[0], *third}) == 3


def test_a_target_whose_look_merely_changes_keeps_its_id():
    assert [len(set(ids)) for ids in identities(changing(0, 3), changing(1, 1))] == [1, 1]
    assert [len(set(ids)) for ids in identities(changing(0, 3))] == [1]
