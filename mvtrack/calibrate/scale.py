"""The metre, from the targets' statures."""

import numpy as np

from mvtrack.calibrate.bundle import Bundle
from mvtrack.geometry.rig import Scale

# Each pair is for vehicles and for people. Statures are logs.
SPREAD = np.array([0.09, 0.05])  # of cars, and of adults
SHORTER, TALLER = np.array([0.2, 0.3]), np.array([0.2, 0.005])  # the shares of all the others
BIAS = np.array([0.1, 0.05])  # what no number of targets removes: their true mean, and how tight boxes are
SLANT = np.array([0.2, 0.0])  # more of that under a level camera, whose lens vehicles tell badly
STEEP = np.array([0.0, 0.16])  # and under a plumb one, which shows how wide people are and not how tall
FACTORS = np.linspace(-1, 1, 401)
FEW = 5  # sightings from which a target counts in full


def measure_scale(bundle: Bundle) -> tuple[float, Scale]:
    """The factor on all lengths that makes most targets adults, or cars.

    Whoever is not of the usual stature is far likelier to be shorter, so children and sitters do not count.
    """
    weight = np.minimum(np.bincount(bundle.target) / FEW, 1)
    kind = int(weight @ bundle.person >= min(3, weight.sum() / 2))
    own = bundle.person == kind
    stature, weight = np.log(bundle.statures.values[own, 0].clip(0.05)) + FACTORS[:, None], weight[own]
    usual = np.exp(-((stature / SPREAD[kind]) ** 2) / 2) / (SPREAD[kind] * np.sqrt(2 * np.pi))
    density = (1 - SHORTER[kind] - TALLER[kind]) * usual + np.where(stature < 0, SHORTER[kind], TALLER[kind])
    likelihood = np.log(density) @ weight
    best, belief = FACTORS[likelihood.argmax()], np.exp(likelihood - likelihood.max())
    down = np.abs(bundle.rotation[:, 2, 2])
    bias = BIAS + SLANT * (1 - down.max()) + STEEP * down.min() ** 4
    error = np.sqrt(bias[kind] ** 2 + belief @ (FACTORS - best) ** 2 / belief.sum())
    return float(np.exp(best)), Scale(("vehicles", "people")[kind], round(float(error), 3))
