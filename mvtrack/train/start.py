"""The network that training starts from."""

from dataclasses import replace

from mvtrack.classes import label_of, plain_name
from mvtrack.nets import weights
from mvtrack.nets.design import Design
from mvtrack.nets.joint import JointNet
from mvtrack.train.recipe import Training

BY_CLASS = ("hm.2.", "wh.2.", "reg.2.")  # layers whose first rows are the first classes'


def starting_network(design: Design, training: Training) -> JointNet:
    """A new network of this design, or the one in `training.weights` with any classes that it lacks."""
    if not training.weights:
        return JointNet(design, training.pretrained)
    start = weights.load(training.weights)
    known = start.design.classes
    # A scene's boxes have only labels, so there a "car" is any class that is reported as one.
    meaning = label_of if design.embedding else plain_name
    added = [name for name in design.classes if meaning(name) not in map(meaning, known)]
    design = replace(
        start.design,
        classes=(*known, *added),
        size=start.design.size if design.embedding and not training.image_size else design.size,
        embedding=design.embedding and (start.design.embedding or design.embedding),
    )
    network = JointNet(design)
    state = network.state_dict()
    for key, value in start.state_dict().items():
        # Between a detector and a joint network only the backbone fits.
        if bool(design.embedding) == bool(start.design.embedding) or key.startswith("trunk.base."):
            state[key][slice(len(value)) if key.startswith(BY_CLASS) else ...] = value
    return network
