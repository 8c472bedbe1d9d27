"""Find the red armchair: a thing that no other in the house could be taken for.

The houses paint their furniture at random, so a description is its colour and its noun.
"""

import colorsys
import functools
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ring_sim.assets.pack import PAINTABLE, Model, load_pack
from ring_sim.house.parts import Colour, House, Item
from ring_sim.task import Goal
from ring_sim.tasks import Templates
from ring_sim.tasks._things import things_by_noun

NAMES = ("alarm clock", "bed", "bowl", "chair", "garbage can", "mug", "sofa", "spray bottle", "vase")
TURNS = 4  # colours are slow to learn
TEMPLATES = Templates(
    trained=("{find} the {colour} {noun}", "{go} a {colour} {noun}", "{find} the {noun} that is {colour}"),
    held_out=("{find} my {colour} {noun}", "{go} the {noun} which is {colour} in colour"),
    bare="find a {thing}",
)
# Model-labelled: the ranges of hue in degrees, saturation and value in which a colour is plainly that one.
COLOURS = {
    "red": ((-15, 10), (0.45, 1), (0.4, 1)),
    "orange": ((20, 38), (0.6, 1), (0.8, 1)),
    "brown": ((15, 40), (0.35, 1), (0.25, 0.6)),
    "yellow": ((48, 64), (0.45, 1), (0.75, 1)),
    "green": ((85, 155), (0.3, 1), (0.3, 1)),
    "blue": ((200, 245), (0.3, 1), (0.35, 1)),
    "purple": ((265, 300), (0.3, 1), (0.3, 1)),
    "pink": ((315, 345), (0.25, 0.6), (0.75, 1)),
    "white": ((-180, 360), (0, 0.08), (0.85, 1)),
    "grey": ((-180, 360), (0, 0.08), (0.35, 0.65)),
    "black": ((-180, 360), (0, 1), (0, 0.15)),
}
DOUBT = (20, 0.2, 0.2)  # this far outside a range, somebody might still call it so
MOSTLY, PARTLY = 0.6, 0.25  # of the surface
OWN_NOUNS = {"armchair", "dining chair", "office chair"}


def offers(house: House) -> Iterator[Goal]:
    models = Counter(item.model for item in house.items)
    for name, things in things_by_noun(house).items():
        for thing in things if name in NAMES else ():
            item = thing.item
            if models[item.model] > 1 or not thing.can_be_target:
                continue
            noun = item.kind if item.kind in OWN_NOUNS else name
            # Anyone may call an office chair an armchair, so all of the category are rivals.
            rivals = [other.item for other in things if other is not thing]
            for colour in COLOURS:
                if share_of(item, colour) >= MOSTLY and all(
                    share_of(r, colour, DOUBT) < PARTLY for r in rivals
                ):
                    slots = (("thing", name), ("noun", noun), ("colour", colour))
                    yield Goal("description", name, slots, (thing.number,))


def share_of(item: Item, colour: str, margins: tuple[float, float, float] = (0, 0, 0)) -> float:
    """Of the item's surface."""
    hsv, shares, is_paintable = _surface(item.model)
    if item.finish.paint:
        hsv = np.where(is_paintable[:, None], _hsv(item.finish.paint), hsv)
    low, high = np.transpose(COLOURS[colour]) + np.outer((-1, 1), margins)
    fits = [((low <= turned) & (turned <= high)).all(axis=1) for turned in (hsv, hsv - (360, 0, 0))]
    return float(shares[fits[0] | fits[1]].sum())


def _hsv(colour: Colour) -> tuple[float, float, float]:
    hue, saturation, value = colorsys.rgb_to_hsv(*(part / 255 for part in colour))
    return 360 * hue, saturation, value


@functools.cache
def _surface(model: Model) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each colour of a model, its share of the area, and whether paint replaces it."""
    meshes = load_pack().meshes
    (first_vertex, first_face), (_, end_face) = meshes.starts[model.index : model.index + 2]
    a, b, c = meshes.vertices[first_vertex + meshes.faces[first_face:end_face].T]
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    colours, groups = np.unique(meshes.colours[first_face:end_face], axis=0, return_inverse=True)
    hsv = np.array([_hsv(colour) for colour in colours[:, :3].tolist()])
    return hsv, np.bincount(groups.ravel(), areas) / areas.sum(), colours[:, 3] & PAINTABLE > 0
