from collections.abc import Sequence

import numpy as np

from mvtrack.tables import Observation


def rejoin(views: Sequence[Observation], identity: np.ndarray) -> np.ndarray:
    return identity
