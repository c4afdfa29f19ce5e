"""Attach things to exemplars, and carry them over to detections."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from esvm_core.errors import InputError
from esvm_core.transfer.attachments import Alignment, Attachment
from esvm_core.transfer.packing import check_attachment

if TYPE_CHECKING:
    from esvm_core.detections import Detections
    from esvm_core.detector import Detector
    from esvm_core.ensemble import Exemplar


def transfer(detector: Detector, found: Detections, name: str) -> list[Attachment | None]:
    """What each detection inherits from its exemplar under ``name``.

    Coordinates come back in the searched image. A `Mask` or `LabelMap` covers the detection's
    row of ``found.aligned_boxes``; `paint` puts it into the image.

    Returns
    -------
    list
        One attachment for each detection, or None where its exemplar has none of that name.
    """
    require(detector, name)
    return [
        attached[name].carried(alignment) if name in attached else None
        for attached, alignment in alignments(detector, found)
    ]


def attach(detector: Detector, name: str, make: Callable[[Exemplar], Attachment | None]) -> None:
    """Give every exemplar ``make(exemplar)`` under ``name``; `Detector.save` keeps it.

    Where ``make`` returns None, the exemplar stays as it was. If it fails, they all do.

    Examples
    --------
    >>> attach(detector, "route", lambda e: Tag(routes[e.source]))
    """
    made = [(e, new) for e in detector.exemplars if (new := make(e)) is not None]
    for _, attachment in made:
        check_attachment(name, attachment)
    for exemplar, attachment in made:
        exemplar.attachments[name] = attachment


def alignments(
    detector: Detector, found: Detections
) -> Iterator[tuple[dict[str, Attachment], Alignment]]:
    """For each detection, its exemplar's attachments and the way from there to here."""
    for index, box, flip in zip(found.exemplars, found.aligned_boxes, found.mirrored, strict=True):
        exemplar = detector.exemplars[index]
        yield exemplar.attachments, Alignment(exemplar.box, box, bool(flip))


def require(detector: Detector, name: str) -> None:
    """Refuse a name that no exemplar knows, which is usually a slip."""
    if not any(name in exemplar.attachments for exemplar in detector.exemplars):
        known = sorted({known for e in detector.exemplars for known in e.attachments})
        raise InputError(f"no exemplar has a {name!r}; they have: {', '.join(known) or 'nothing'}")
