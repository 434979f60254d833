"""What each figure must hold. A bound guards what has been reached, and is not an aim."""

from collections.abc import Iterator, Mapping
from math import inf

from benchmarks.accuracy.table import Row

Bound = tuple[float, float]


def over(floor: float) -> Bound:
    return floor, inf


def under(ceiling: float) -> Bound:
    return -inf, ceiling


def floors(**figures: float) -> dict[str, Bound]:
    return {name: over(floor) for name, floor in figures.items()}


def sound(wrong: float = 0.03, **figures: float) -> dict[str, Bound]:
    """No wrong link, no offset between views in step, and few swaps."""
    return {
        "sure and wrong": under(0),
        "worst offset": under(0.2),
        "worst wrong pairs": under(wrong),
    } | floors(**figures)


APART = {"linked": under(0)}
STRANGERS = {"shared ids": under(0)}
VIDEO = {
    "pets2009": floors(cvma=0.9, cvidf1=0.9, hota=0.7) | {"identities": (10, 13)},
    "terrace": floors(cvma=0.76, cvidf1=0.85, hota=0.59) | {"identities": (9, 12)},
}
CASES = {
    "other-day": APART,
    "other-day-long": APART,
    "queue": sound(),
    "car-park": sound(),
    "corridor": sound(cvidf1=0.93),
    "one-way": sound(cvidf1=0.96),
    "two-way": sound(cvidf1=0.92),
    "children": sound(cvidf1=0.96),
    "five-minutes": sound(cvidf1=0.96) | {"head count": (1, 1.25)},
    "crossing": sound(cvidf1=0.92),
}
BOUNDS: dict[str, dict[str, dict[str, Bound]]] = {
    "people": {"mean": floors(cvma=0.735, cvidf1=0.83, mda=0.65), "mvmhat-5": floors(cvidf1=0.93, mda=0.88)},
    "drones": {"mean": floors(cvma=0.455, cvidf1=0.63, mda=0.425)},
    "dropout": {
        "mean": {"mda at 20%": over(0.83), "mda at 40%": over(0.815)},
        "mdmt-71": {"mda at 20%": over(0.59)},
    },
    "video": VIDEO | {"basketball": floors(cvma=0.96, cvidf1=0.85)},
    "scores": VIDEO,
    "two": {"mean": {"cvidf1, longest two": over(0.855), "cvidf1, random two": over(0.845)}},
    "unrelated": {"people": STRANGERS, "drones": STRANGERS},
    "late": {"mean": {"1.1 s": over(-0.02), "3.0 s": over(-0.02)}},
    "time": {
        "2-s-lost": floors(mda=0.94),
        "4-s-lost": floors(mda=0.88),
        "unstated-rate": floors(mda=0.95),
        "opposite-lane": {"identities": (2, 2)},
    },
    "ground": {
        "cmc1": floors(mota=0.98, idf1=0.98) | {"error": under(0.065), "scale error": under(0.06)},
        "cmc3": floors(mota=0.975, idf1=0.96),
        "cmc3-surveyed": floors(mota=0.98, idf1=0.96),
        "cmc3-learnt": floors(mota=0.965, idf1=0.9),
        "wildtrack": floors(mota=0.97, idf1=0.93) | {"error": under(0.06), "scale error": under(0.05)},
    },
    "survey": {
        "pets2009": {"error": under(0.3)},
        "terrace": {"error": under(0.15)},
        "basketball-points": {"error, left": under(0.4), "error, right": under(0.4)},
    },
    "flying": {"boxes": {"error": under(0.4)}, "video": {"error": under(0.4)}},
    "stored": CASES,
    "cases": CASES
    | {"crowd": sound(mda=0.79), "spectators": sound(0.05, cvidf1=0.96), "lost-seconds": sound(cvidf1=0.95)},
    "helped": {
        "queue-points": sound(cvidf1=0.98),
        "car-park-points": sound(cvidf1=0.98),
        "queue-video": sound(cvidf1=0.92),
        "car-park-video": sound(cvidf1=0.98),
    },
    "pixels": {"basketball": {"groups": (1, 1)}},
}


def find_breaches(group: str, table: Mapping[str, Row]) -> Iterator[str]:
    """A figure that is not a number breaches any bound."""
    for name, row in table.items():
        for column, (least, most) in BOUNDS.get(group, {}).get(name, {}).items():
            if not least <= row[column] <= most:
                yield f"{group}/{name}: {column} is {row[column]:.3f}, outside {least:g} to {most:g}"
