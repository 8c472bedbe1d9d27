"""Puts a goal in the wording that a small policy of several tasks knows best.

Such a policy takes a new noun for some other, and stops there. So a sentence must fit one shape whole.
"""

import re
from collections.abc import Mapping

from ring.policy import familiar_words as words
from ring.policy.manner import CLOSING, DETERMINER, FIND, GO, OPENING

_THE = rf"(?:(?:{DETERMINER}|this) )?"
_ASK = rf"(?:(?:{FIND}|{GO}) )?{_THE}"
_THAT_IS = "(?:(?:that|which) (?:is|stands) |thats )"
_POLITE = re.compile(rf"^(?:{OPENING} )+|(?: {CLOSING})+$")


class Names:
    """Every way to say the entries of a table, plurals included."""

    def __init__(self, *tables: Mapping[str, str]) -> None:
        self.usual = {
            f"{name}{ending}": usual
            for table in tables
            for usual, others in table.items()
            for name in (usual, *filter(None, others.split(", ")))
            for ending in ("", "es" if name.endswith(("ch", "sh")) else "s")
        }

    def slot(self, name: str) -> str:
        return f"(?P<{name}>{'|'.join(map(re.escape, self.usual))})"


class Grammar:
    """For a policy that knows these `things`: a table like those of `familiar_words`."""

    def __init__(self, *things: Mapping[str, str]) -> None:
        places = Names(*things, words.LANDMARKS)
        self._names = {
            "thing": Names(*things),
            "place": places,
            "other": places,
            "room": Names(words.ROOMS),
            "colour": Names(words.COLOURS),
            "extreme": Names(words.EXTREMES),
            "distance": Names(words.DISTANCES),
            "on": Names(words.ON),
            "near": Names(words.NEAR),
            "count": Names(words.COUNTS),
            "group": Names(words.GROUPS),
            "use": Names(*words.USES.values()),
        }
        thing, place, other, room, colour, extreme, distance, on, near, count, group, use = (
            names.slot(name) for name, names in self._names.items()
        )
        tour, home = "(?:visit|tour|check|explore|search)", "(?:house|home|flat|apartment)"
        every = rf"(?:(?:{tour}|go through|{GO}) )?(?:all|each|every|every one)(?: of)?(?: the)?"
        rooms = rf"(?:rooms|room)(?: (?:in|of) {_THE}{home})?"
        by_distance = (
            rf"{thing} {_THAT_IS}?{distance}(?: to| from)? {_THE}{place}",
            rf"{distance} {thing} (?:to|from) {_THE}{place}",
        )
        # A room may be added to these.
        in_a_room = {
            rf"{_ASK}(?:nearest |closest )?{thing}": "find a {thing}",
            rf"{_ASK}{extreme} {thing}": "find the {extreme} {thing}",
            **{_ASK + each: "find the {thing} {distance} {towards} the {place}" for each in by_distance},
        }
        alone = in_a_room | {
            rf"(?:(?:{FIND}|{GO}|enter|visit|step into) )?{_THE}(?:nearest |closest )?{room}": (
                "go to the {room}"
            ),
            rf"{_ASK}{room} {thing}": "find a {thing} in the {room}",
            rf"{_ASK}{colour} {thing}": "find the {colour} {thing}",
            rf"{_ASK}{thing} {_THAT_IS}{colour}(?: in (?:colour|color))?": "find the {colour} {thing}",
            rf"{_ASK}{thing} {_THAT_IS}?{on} {_THE}{place}": "find a {thing} on a {place}",
            rf"{_ASK}{thing} {_THAT_IS}?{near} {_THE}{place}": "find a {thing} near a {place}",
            rf"{_ASK}{thing} {_THAT_IS}?{near} {_THE}{place} and {_THE}{other}": (
                "find a {thing} near a {place} and the {other}"
            ),
            rf"{_ASK}(?:{group}|thing|something|anything) {use}": "find a {group} {use}",
            rf"{_ASK}{thing} {use}": "find a {thing}",  # the use would draw it to anything else that serves
            rf"{every} {count} {rooms}": "visit all {count} rooms",
            rf"{every} {rooms}|{tour} {_THE}(?:whole |entire )?{home}": "visit all rooms",
        }
        room_and_rest = (
            rf"{GO} {_THE}{room} (?:and )?(?:then )?(?:{OPENING} )?(?P<rest>{FIND} .+)",
            rf"in {_THE}{room} (?P<rest>(?:{FIND}|{GO}) .+)",
            rf"(?:search|check|look in) {_THE}{room} for (?P<rest>.+)",
            rf"(?P<rest>.+?) {_THAT_IS}?(?:in|inside) {_THE}{room}",
            rf"(?!{GO} )(?P<rest>.+?) from {_THE}{room}",  # one goes to a thing from where one starts
        )
        self._in_a_room = {re.compile(pattern): sentence for pattern, sentence in in_a_room.items()}
        self._alone = {re.compile(pattern): sentence for pattern, sentence in alone.items()}
        self._room_and_rest = [re.compile(pattern) for pattern in room_and_rest]
        patterns = " ".join((*alone, *room_and_rest, _POLITE.pattern))
        self._vocabulary = set(re.findall(r"[a-z0-9]+", patterns))

    def reword(self, text: str) -> str | None:
        """For clean text: 'the couch thats gray' gives 'find the grey sofa'. None if it fits no shape."""
        request = _POLITE.sub("", text)
        if sentence := self._fit(request, self._alone):
            return sentence
        for pattern in self._room_and_rest:
            found = pattern.fullmatch(request)
            if found and (sentence := self._fit(found["rest"], self._in_a_room)):
                return f"{sentence} in the {self._names['room'].usual[found['room']]}"
        return None

    def unknown_word(self, text: str) -> str | None:
        """The first that no shape has."""
        return next((word for word in text.split() if word not in self._vocabulary), None)

    def _fit(self, text: str, shapes: Mapping[re.Pattern[str], str]) -> str | None:
        for pattern, sentence in shapes.items():
            if not (found := pattern.fullmatch(text)):
                continue
            slots = {name: self._names[name].usual[said] for name, said in found.groupdict().items() if said}
            if "use" in slots:
                group = next(group for group, uses in words.USES.items() if slots["use"] in uses)
                if slots.setdefault("group", group) != group:
                    return None
            return sentence.format(**slots, towards="to" if slots.get("distance") == "nearest" else "from")
        return None
