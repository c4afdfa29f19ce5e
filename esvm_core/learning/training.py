"""Training a detector: frame each object, mine its negatives, then prepare the search methods."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np

from esvm_core import threads
from esvm_core.data.dataset import Dataset, Sample
from esvm_core.detector import Detector, combine
from esvm_core.ensemble import Ensemble, Exemplar
from esvm_core.errors import InputError
from esvm_core.learning.framing import SHORTEST_SIDE, Framed, frame
from esvm_core.learning.indexing import Material, prepare
from esvm_core.learning.mining import mine
from esvm_core.learning.negatives import Negatives, stock_photographs
from esvm_core.search.methods import check_methods
from esvm_core.templates import Templates

MOST_EXEMPLARS = 50_000  # of one class
_ENOUGH_CELLS = 100_000  # five photographs' worth; with fewer that show anything, add stock ones
_ENOUGH_NEGATIVE_IMAGES = 100  # with fewer, mine around the objects in the other images too

#: Turns framed objects into templates: ``mine``, or one of the baselines.
Trainer = Callable[[Sequence[Framed], Negatives, bool], Templates]


def negatives_of(material: Material, progress: bool = False) -> Callable[[str], Negatives]:
    """A function from a class to windows that do not show it. Classes share them where they can."""
    read = partial(Negatives.of, first_scale=material.upsample, progress=progress)
    shared = cache(partial(read, material.mined))

    def negatives(label: str) -> Negatives:
        if sum(len(s.boxes(label)) == 0 for s in material.mined) >= _ENOUGH_NEGATIVE_IMAGES:
            found = shared().lacking(label)
        else:
            found = read(material.mined, blank=label)
        if np.count_nonzero(found.canvas.cells[..., 27]) < _ENOUGH_CELLS:  # channel 27: any edge
            found = read([*material.mined, *stock_photographs()], blank=label)
        return found

    return negatives


def _upsampling(data: Dataset, labels: Sequence[str]) -> float:
    """2 or 3 if the objects of some class are typically too small for cells of 8 pixels, else 1."""
    boxes = [np.concatenate([sample.boxes(label) for sample in data]) for label in labels]
    typical = min(np.median((b[:, 2:] - b[:, :2]).max(axis=1)) for b in boxes)
    return float(np.clip(np.ceil(SHORTEST_SIDE / typical), 1, 3))


def frame_exemplars(
    data: Dataset, label: str, material: Material, progress: bool = False
) -> tuple[tuple[Exemplar, ...], tuple[Framed, ...]]:
    """The objects of a class that are not marked difficult, in the data set's order."""

    def objects_in(sample: Sample) -> list[tuple[Exemplar, Framed | None]]:
        wanted = [o for o in sample.objects if o.label == label and not o.difficult]
        canvas = material.canvas(sample)
        return [
            (
                Exemplar(label, sample.name, o.box, dict(o.attachments())),
                frame(canvas, np.array(o.box)),
            )
            for o in wanted
        ]

    showing = data.containing(label)
    if sum(len(sample.boxes(label)) for sample in showing) > MOST_EXEMPLARS:
        raise InputError(
            f"{data.name} has more than the limit of {MOST_EXEMPLARS:,} {label!r} objects"
        )
    framing = threads.spread(objects_in, showing)
    pairs = [
        p
        for found in threads.progress_bar(f"framing {label}", len(showing), progress, framing)
        for p in found
    ]
    usable = [(exemplar, framed) for exemplar, framed in pairs if framed is not None]
    if not usable:
        raise InputError(
            f"{data.name}: every {label!r} is difficult, blank, or in an image under 20 pixels"
        )
    if lost := [exemplar.source for exemplar, framed in pairs if framed is None]:
        warnings.warn(
            f"left out {len(lost)} blank or tiny {label!r} objects, first in {lost[0]}",
            stacklevel=2,
        )
    exemplars, framed = zip(*usable, strict=True)
    return exemplars, framed


def train_each(
    data: Dataset,
    labels: Sequence[str],
    methods: Sequence[str] = ("exhaustive", "beam"),
    seed: int = 0,
    progress: bool = True,
    upsample: float | None = None,
    trainer: Trainer = mine,
) -> Iterator[Detector]:
    """Yield a detector for each class as soon as it is ready. They share their negatives."""
    labels, methods = list(dict.fromkeys(map(data.find_label, labels))), check_methods(methods)
    if not labels:
        raise InputError(f"name at least one label; {data.name} has: {', '.join(data.labels)}")
    material = Material(data, _upsampling(data, labels) if upsample is None else upsample, seed)
    negatives = negatives_of(material, progress)
    for label in labels:
        exemplars, framed = frame_exemplars(data, label, material, progress)
        templates = trainer(framed, negatives(label), progress)
        templates.weights[:] = templates.weights.astype(np.float16)  # as they will be saved
        ensemble = Ensemble(label, exemplars, templates, np.array([f.cells for f in framed]))
        prepare(ensemble, methods, material, progress=progress)
        yield Detector([ensemble], material.upsample, material.fingerprints)


def train(
    data: Dataset,
    label: str | Sequence[str],
    *,
    methods: Sequence[str] = ("exhaustive", "beam"),
    seed: int = 0,
    progress: bool = True,
    upsample: float | None = None,
    trainer: Trainer = mine,
) -> Detector:
    """Train one SVM for every object of a class, and calibrate them into a detector.

    Parameters
    ----------
    data
        From ``esvm.open_dataset`` or ``esvm.scenes``. Every object of the class must be annotated:
        whatever is not serves as a negative.
    label
        One class, or several for one detector.
    methods
        The searches to prepare now. ``esvm.index`` adds others later.
    seed
        Orders the images. The same seed gives the same model, with any number of threads.
    upsample
        Enlarge images this much, now and when detecting. By default only if the objects of
        some class are small; all classes then share that factor.
    trainer
        A function from ``esvm_core.learning.baselines``, to learn something other than SVMs.
    """
    labels = [label] if isinstance(label, str) else label
    if not methods:
        raise InputError("name at least one search method to prepare")
    return combine(list(train_each(data, labels, methods, seed, progress, upsample, trainer)))
