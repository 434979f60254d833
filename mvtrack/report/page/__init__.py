"""`report.html`: one offline page about a result. Its size is bounded, whatever the size of the result.

The template holds all that is to be read. The scripts add playing, choosing and drawing.
"""

import base64
import hashlib
import shlex
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np

from mvtrack import __version__
from mvtrack.edits import Edit
from mvtrack.io.zones import to_geojson
from mvtrack.report import wording
from mvtrack.report.colours import choose_colours
from mvtrack.report.ground_map import GroundMap
from mvtrack.report.page import svg
from mvtrack.report.page.cards import TIMELINE, Census, make_cards
from mvtrack.report.page.pictures import Pictures, choose_moment
from mvtrack.tables import Result, linked_groups

SCRIPTS = ("shared.js", "player.js", "cards.js", "drawing.js")
CLOCK_KNOTS = 2000  # frames of the first view whose times the page has


def write_page(
    result: Result, path: Path, out: Path = Path("OUT"), edits: Sequence[Edit] = (), blur: bool = False
) -> None:
    """`out` is the output folder, as the commands on the page are to name it."""
    views, census, colours = result.views, Census.of(result.views), choose_colours(result.views)
    maps, moment = GroundMap.of_all(result), choose_moment(views)
    pictures = Pictures.of(result, census, maps, moment, blur)
    cards = make_cards(result, census, pictures.thumbnails, colours)
    knots = np.unique(np.linspace(0, len(views[0].times) - 1, CLOCK_KNOTS).astype(int))
    script = "".join(files(__package__).joinpath(name).read_text(encoding="utf-8") for name in SCRIPTS)
    data = {
        "out": shlex.quote(f"./{out}" if str(out).startswith("-") else str(out)),
        "span": census.span,
        "moment": moment,
        "clock": [(views[0].first + knots).tolist(), views[0].times[knots].round(4).tolist()],
        "interval": views[0].seconds_per_frame,
        "cards": [card.brief for card in cards],
        "maps": [svg.describe_map(ground, result) for ground in maps],
        "paths": svg.sample_paths(maps, census.ids[census.shown]),
        "views": [view.name for view in views],
        "zones": to_geojson(result.counts.zones)["features"],
    }
    page = _template().render(
        result=result,
        census=census,
        cards=cards,
        maps=maps,
        pictures=pictures,
        moment=moment,
        colours=colours,
        group=linked_groups(views, result.links),
        totals=wording.Total.of_all(result.counts),
        warnings=wording.list_warnings(result),
        edits=edits,
        blur=blur,
        data=data,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    path.write_text(page, encoding="utf-8", errors="replace", newline="\n")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(clock=wording.clock)
    environment.globals.update(version=__version__, timeline=TIMELINE, wording=wording, svg=svg)
    return environment.get_template("page.html")
