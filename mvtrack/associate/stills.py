"""Where targets move too little for their places to prove a link, the graph associator is asked."""

import logging
from collections.abc import Mapping

import numpy as np

from mvtrack.calibrate.link_test import novelty
from mvtrack.calibrate.samples import Paths
from mvtrack.errors import InputError
from mvtrack.progress import Progress
from mvtrack.settings import Linking
from mvtrack.tables import Association, Edges, Observation, linked_groups

SHORT = 2.0  # seconds
STANDING = 0.3  # the mean novelty under which a view's targets stand still
FEWEST = 5  # tracklets; the graph finds no map in fewer
MOMENTS = 6  # at most, since each looks much like the last


def with_graph(
    found: Association, paths: Mapping[int, Paths], settings: Linking, progress: Progress
) -> Association:
    """`found`, with the graph's matches between still views that it left apart, if a map bears them out."""
    group = linked_groups(found.views, found.links)
    views = [found.views[i] for i in paths if _suits_graph(found.views[i], paths[i])]
    if len({group[view.name] for view in views}) < 2:
        return found
    from mvtrack.associate import graph  # torch is slow to import

    moments = graph.choose_moments(views)
    try:
        compared = graph.compare(views, moments[:: len(moments) // MOMENTS + 1], settings, progress)
    except InputError as error:
        logging.getLogger(__name__).warning("the views' pixels were not compared: %s", error)
        return found
    links, edges = {(link.first, link.second): link for link in found.links}, [found.edges]
    for link, matches in compared.values():
        if link.linked and link.model == graph.MAPPED and group[link.first] != group[link.second]:
            links[link.first, link.second] = link
            edges.append(matches)
    return Association(found.views, Edges.concatenate(edges), list(links.values()))


def _suits_graph(view: Observation, paths: Paths) -> bool:
    """The graph maps box centres, which lie on one plane only when seen from above."""
    if view.source is None or paths.ground.upright or len(paths.runs.ids) < FEWEST:
        return False
    spots = paths.sample(np.linspace(paths.time.min(), paths.time.max()))
    return bool(np.ptp(paths.time) < SHORT or novelty(spots, "above").mean() < STANDING)
