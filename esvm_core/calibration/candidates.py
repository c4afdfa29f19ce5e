"""From hits to object boxes, and which of those boxes agree with each other."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from esvm_core.boxes import mirror_boxes, nms
from esvm_core.errors import InputError
from esvm_core.features import FRAME
from esvm_core.kernels.runtime import kernel
from esvm_core.search.hits import Hits
from esvm_core.templates import Templates

SELF_OVERLAP = 0.5  # above this, two hits of one template are the same hit
AGREEMENT = 0.5  # the intersection over union from which two candidates are neighbours


class Candidates(NamedTuple):
    """The hits of one image that may become detections, ordered by their boxes' left edges."""

    templates: np.ndarray
    scores: np.ndarray
    boxes: np.ndarray

    @staticmethod
    def of(hits: Hits, templates: Templates, keep: int = 10) -> Candidates:
        """Drop each template's repeats, and put its exemplar's box where each hit says it is."""
        hits = hits.best_of_each(keep)
        mirrored, exemplars = np.divmod(hits.templates, len(templates))

        def in_image(boxes: np.ndarray) -> np.ndarray:
            own = boxes[exemplars]
            return hits.carry(np.where(mirrored[:, None], mirror_boxes(own, FRAME), own))

        kept = nms(in_image(templates.extents), hits.scores, SELF_OVERLAP, groups=hits.templates)
        placed, hits = in_image(templates.boxes)[kept], hits[kept]
        order = np.argsort(placed[:, 0], kind="stable")
        return Candidates(hits.templates[order], hits.scores[order], placed[order])

    def only(self, mask: np.ndarray) -> Candidates:
        """Some of the candidates, in the same order."""
        return Candidates(*(part[mask] for part in self))

    def neighbours(self) -> Neighbours:
        """For each candidate, those that agree with it, itself included."""
        if (np.diff(self.boxes[:, 0]) < 0).any() or (self.templates < 0).any():
            raise InputError("candidates go by their left edges, and their templates count from 0")
        return Neighbours(
            *_agreeing(np.ascontiguousarray(self.boxes.T, np.float32), self.templates, self.scores)
        )


class Neighbours(NamedTuple):
    """Candidate j's neighbours, one for each template: ``members[starts[j] : starts[j + 1]]``."""

    starts: np.ndarray
    members: np.ndarray


@kernel
def _agreeing(
    edges: np.ndarray, templates: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    x1, y1, x2, y2 = edges[0], edges[1], edges[2], edges[3]
    count, areas = len(scores), (x2 - x1) * (y2 - y1)
    starts, members = np.zeros(count + 1, np.int64), np.empty(32 * count, np.int32)
    agrees, close = np.empty(count, np.bool_), np.empty(count + 1, np.int32)
    place_of = np.full(templates.max() + 1 if count else 0, -1)
    for j in range(count):
        # A neighbour's left edge lies within these bounds, and the boxes are sorted by it.
        width = x2[j] - x1[j]
        first = np.uint64(np.searchsorted(x1, x1[j] - width * np.float32(1.001)))
        last = np.uint64(np.searchsorted(x1, x1[j] + width * np.float32(0.501), side="right"))
        for k in range(first, last):
            across = max(min(x2[j], x2[k]) - max(x1[j], x1[k]), np.float32(0))
            shared = across * (min(y2[j], y2[k]) - max(y1[j], y1[k]))
            agrees[k] = shared >= np.float32(AGREEMENT) * (areas[j] + areas[k] - shared)
        agrees[j], found = True, 0
        for k in range(first, last):
            close[found] = k
            found += agrees[k]
        size = starts[j]
        if size + found > len(members):
            members = np.concatenate((members, np.empty(len(members) + found, np.int32)))
        for k in close[:found]:
            place = place_of[templates[k]]
            if place < starts[j]:
                members[size], place_of[templates[k]] = k, size
                size += 1
            elif scores[k] > scores[members[place]]:
                members[place] = k
        starts[j + 1] = size
    return starts, members[: starts[count]]
