"""ELAN's annotation files."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.io.labels.tier import Row, Tier
from phonclass.io.labels.writers import Target
from phonclass.io.text import StrPath

EAF_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)?<ANNOTATION_DOCUMENT", re.DOTALL)
#: What XML cannot hold.
FORBIDDEN = r"[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]"
_SCHEMA = "http://www.mpi.nl/tools/elan/EAFv3.0.xsd"
_TYPE = "phonclass"


def parse_eaf(text: str, path: StrPath) -> list[Tier]:
    root = _document(text, path)
    try:
        return list(_tiers(root))
    except (KeyError, ValueError) as error:
        raise PhonclassError(
            f"{path}: an annotation has no valid time ({error}). Save the file again from ELAN."
        ) from None


def _document(text: str, path: StrPath) -> Element:
    try:
        # ELAN declares no entities, and those of a hostile file could fill the memory.
        if "<!DOCTYPE" in text or not EAF_START.match(text):
            raise ElementTree.ParseError("it does not start as one")
        return ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise PhonclassError(
            f"{path}: not a whole ELAN file ({error}). Save it again from ELAN."
        ) from None


def _origin(root: Element) -> int:
    """The milliseconds of the audio that come before the annotations' time 0."""
    media = root.findall("HEADER/MEDIA_DESCRIPTOR")
    audio = [each for each in media if each.get("MIME_TYPE", "").startswith("audio")] or media
    return int(audio[0].get("TIME_ORIGIN", 0)) if audio else 0


def _tiers(root: Element) -> Iterator[Tier]:
    origin, slots = _origin(root), {}
    for slot in root.iterfind("TIME_ORDER/TIME_SLOT[@TIME_VALUE]"):
        slots[slot.attrib["TIME_SLOT_ID"]] = (int(slot.attrib["TIME_VALUE"]) + origin) / 1000
    spans: dict[str, tuple[float, float]] = {}
    for tier in root.iterfind("TIER"):
        own = tier.findall("ANNOTATION/ALIGNABLE_ANNOTATION")
        ends = [each.attrib[f"TIME_SLOT_REF{n}"] for each in own for n in (1, 2)]
        # A subdivision that nobody has aligned is shown in equal parts.
        order = list(dict.fromkeys(ends))
        if len(known := [at for at, slot in enumerate(order) if slot in slots]) < len(order):
            times = np.interp(range(len(order)), known, [slots[order[at]] for at in known])
            slots |= zip(order, times.tolist(), strict=True)
        for each, start, end in zip(own, ends[::2], ends[1::2], strict=True):
            spans[each.attrib["ANNOTATION_ID"]] = slots[start], slots[end]
    parents = {
        each.attrib["ANNOTATION_ID"]: each.attrib["ANNOTATION_REF"]
        for each in root.iterfind("TIER/ANNOTATION/REF_ANNOTATION")
    }

    def span(name: str) -> tuple[float, float]:
        for _ in range(100):
            name = parents.get(name, name)
            if name in spans:
                break
        return spans[name]

    for tier in root.iterfind("TIER"):
        rows: list[Row] = [
            (*span(each.attrib["ANNOTATION_ID"]), each.findtext("ANNOTATION_VALUE", ""), number)
            for number, each in enumerate(tier.iterfind("ANNOTATION/*"), 1)
        ]
        yield Tier(
            _joined(rows),
            tier.get("TIER_ID", ""),
            speaker=tier.get("PARTICIPANT", ""),
            dependent="PARENT_REF" in tier.attrib,
            certain=True,
            place="annotation",
        )


def _joined(rows: list[Row]) -> list[Row]:
    """The symbolic parts of one annotation have no times of their own, so they share a row."""
    joined = rows[:1]
    for before, row in pairwise(rows):
        if row[:2] == before[:2]:
            joined[-1] = *row[:2], f"{joined[-1][2]} {row[2]}", joined[-1][3]
        else:
            joined.append(row)
    return joined


def write_eaf(tiers: Sequence[Tier], target: Target) -> str:
    """The input's own ELAN file is added to, which keeps its hierarchy and vocabularies."""
    kept = target.original if EAF_START.match(target.original) else ""
    root = _document(kept, target.name) if kept else _new_document()
    header, order = (_child(root, name) for name in ("HEADER", "TIME_ORDER"))
    origin, had = _origin(root), {tier.get("TIER_ID") for tier in root.iterfind("TIER")}
    _link_audio(header, target)
    used = (x.get(key, "") for x in root.iter() for key in ("TIME_SLOT_ID", "ANNOTATION_ID"))
    numbers = count(1 + max((int(x) for x in re.findall(r"\d+", " ".join(used))), default=0))

    def slot(time: float) -> str:
        name, value = f"ts{next(numbers)}", max(round(1000 * time) - origin, 0)
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=str(value))
        return name

    # The schema wants the tiers together, and their types right after them.
    place = 1 + max(at for at, each in enumerate(root) if each.tag in ("TIME_ORDER", "TIER"))
    if root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{_TYPE}']") is None:
        root.insert(
            place, Element("LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=_TYPE, TIME_ALIGNABLE="true")
        )
    new = [tier for tier in tiers if tier.name not in had]
    for tier in new:
        # A TextGrid may have two tiers of one name, or one of none.
        name = tier.name if tier.name and tier.name not in had else f"{tier.name}-{place}"
        had.add(name)
        root.insert(place, element := Element("TIER", LINGUISTIC_TYPE_REF=_TYPE, TIER_ID=name))
        place += 1
        if tier.speaker:
            element.set("PARTICIPANT", tier.speaker)
        for start, end, label, _ in (row for row in tier.rows if row[2]):
            # ELAN has no points, and counts whole milliseconds.
            first, last = slot(start), slot(max(end, start + 0.001))
            annotation = SubElement(
                SubElement(element, "ANNOTATION"),
                "ALIGNABLE_ANNOTATION",
                ANNOTATION_ID=f"a{next(numbers)}",
                TIME_SLOT_REF1=first,
                TIME_SLOT_REF2=last,
            )
            SubElement(annotation, "ANNOTATION_VALUE").text = re.sub(FORBIDDEN, " ", label)
    if (last_used := header.find("PROPERTY[@NAME='lastUsedAnnotationId']")) is not None:
        last_used.text = str(next(numbers))
    if not kept:
        order[:] = sorted(order, key=lambda each: int(each.attrib["TIME_VALUE"]))
    return _text(root)


def with_changes(text: str, path: StrPath, changes: Sequence[tuple[int, Row, Row]]) -> str:
    """Each is a tier's place, one of its rows, and the row that takes its place."""
    root = _document(text, path)
    slots = {each.get("TIME_SLOT_ID"): each for each in root.iterfind("TIME_ORDER/TIME_SLOT")}
    tiers = [tier.findall("ANNOTATION/*") for tier in root.iterfind("TIER")]
    for number, old, new in changes:
        annotation = tiers[number][old[3] - 1]
        if new[2] != old[2]:
            _child(annotation, "ANNOTATION_VALUE").text = new[2]
        for side, (was, now) in enumerate(zip(old[:2], new[:2], strict=True), 1):
            slot = slots.get(annotation.get(f"TIME_SLOT_REF{side}", ""))
            if was != now and slot is not None:
                slot.set("TIME_VALUE", str(round(1000 * now) - _origin(root)))
    return _text(root)


def _text(root: Element) -> str:
    ElementTree.indent(root, "    ")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _new_document() -> Element:
    # A fixed date, so that the same input gives the same bytes.
    root = Element("ANNOTATION_DOCUMENT", AUTHOR="phonclass", DATE="1970-01-01T00:00:00Z")
    root.attrib |= {"FORMAT": "3.0", "VERSION": "3.0"}
    root.set("{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation", _SCHEMA)
    SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    return root


def _child(root: Element, name: str) -> Element:
    return SubElement(root, name) if (found := root.find(name)) is None else found


def _link_audio(header: Element, target: Target) -> None:
    """ELAN tries the whole address first, and then the one from the file's own folder."""
    if target.audio is None:
        return
    audio, media = Path(os.path.abspath(target.audio)), header.findall("MEDIA_DESCRIPTOR")  # noqa: PTH100
    own = [x for x in media if x.get("MEDIA_URL", "").endswith((audio.name, quote(audio.name)))]
    if not own:
        kind = "audio/x-wav" if audio.suffix.lower() == ".wav" else "audio/*"
        header.insert(len(media), link := Element("MEDIA_DESCRIPTOR", MIME_TYPE=kind))
        own = [link]
    own[0].set("MEDIA_URL", audio.as_uri())
    if target.folder.anchor == audio.anchor:
        relative = Path(os.path.relpath(audio, target.folder)).as_posix()
        relative = re.sub(FORBIDDEN, "_", relative)
        own[0].set("RELATIVE_MEDIA_URL", relative if relative[0] == "." else f"./{relative}")
