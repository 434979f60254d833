"""Prints the accuracy tables, and fails if a figure is out of its bounds."""

import argparse
import logging
import sys

from benchmarks.accuracy.bounds import find_breaches
from benchmarks.accuracy.groups import AVERAGED, RENDERED, make_groups
from benchmarks.accuracy.scenes import DATA
from benchmarks.accuracy.table import print_table


def main(arguments: list[str]) -> list[str]:
    """Returns the breaches."""
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    names = ", ".join(make_groups(range(0)))
    parser.add_argument("parts", nargs="*", metavar="GROUP[/ROW]", help=f"of {names}; by default all")
    parser.add_argument("--seeds", type=int, default=10, help="of each kind of rendered scene")
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args(arguments)
    groups, chosen = make_groups(range(options.first_seed, options.first_seed + options.seeds)), {}
    for part in options.parts or groups:
        group, _, row = part.partition("/")
        if group not in groups or (row and row not in groups[group]):
            parser.error(f"{part}: choose from {', '.join(groups.get(group, groups))}")
        if group not in RENDERED and not DATA.is_dir():
            parser.error(f"{group} needs MVTRACK_DATA, the folder that holds data/")
        chosen.setdefault(group, []).extend([row] if row else groups[group])
    breaches = []
    for group, rows in chosen.items():
        whole = group in AVERAGED and len(rows) == len(groups[group])
        breaches += find_breaches(
            group, print_table(group, ((row, groups[group][row]()) for row in rows), whole)
        )
    return breaches


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # the published files have flaws that are known
    sys.exit("\n".join(main(sys.argv[1:])) or None)
