"""Preparing search methods: learn each one's index, then calibrate through it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from esvm_core import threads
from esvm_core.boxes import iou
from esvm_core.calibration.platt import POSITIVE_OVERLAP
from esvm_core.calibration.pooling import Calibration, Scanned
from esvm_core.data.dataset import Dataset, Sample
from esvm_core.data.images import fingerprint
from esvm_core.detector import Detector
from esvm_core.ensemble import Ensemble
from esvm_core.errors import InputError
from esvm_core.features import STEP, Canvas, mirror
from esvm_core.features.canvas import lay_out
from esvm_core.features.hog import CHANNELS
from esvm_core.learning.negatives import MOST_IMAGES
from esvm_core.search import rejection
from esvm_core.search.codebook import Codebook
from esvm_core.search.descent import Descent
from esvm_core.search.families import learn_beam
from esvm_core.search.methods import TREES, check_methods, make_descent, searched
from esvm_core.search.taxonomy import affinity, spectral_taxonomy

VALIDATION_WINDOWS = 2_000_000
CALIBRATION_NEGATIVES = 300  # images without the class; they are weighted to stand for the rest
_FEWEST_NEGATIVES = 20
_HELD_OUT = 0.2  # of the images are never mined
LARGEST_TREE = 20_000  # templates; the affinity matrix grows with their square


class Material:
    """A data set in a seeded order. Mining reads it from the front, validation from the back."""

    def __init__(self, data: Dataset, upsample: float, seed: int) -> None:
        shuffled = (data[int(i)] for i in np.random.default_rng(seed).permutation(len(data)))
        self.samples = [replace(sample, image=partial(self._read, sample)) for sample in shuffled]
        self.upsample, self.seed = upsample, seed
        self._fingerprints: set[int] = set()

    def _read(self, sample: Sample) -> np.ndarray:
        image = sample.image()
        self._fingerprints.add(fingerprint(image))
        return image

    @property
    def fingerprints(self) -> np.ndarray:
        """Of the images read so far, by which ``evaluate`` will recognise them."""
        return np.array(sorted(self._fingerprints), np.int64)

    @property
    def mined(self) -> list[Sample]:
        """The images that negatives come from."""
        return self.samples[
            : min(MOST_IMAGES, len(self.samples) - int(_HELD_OUT * len(self.samples)))
        ]

    def canvas(self, sample: Sample) -> Canvas:
        """The pyramid that the detector will see."""
        return Canvas.of(sample.image(), self.upsample)

    @cached_property
    def validation(self) -> list[Canvas]:
        """Images that hold about two million windows between them, if there are so many."""
        chosen, windows = [], 0
        for sample in reversed(self.samples):
            if count := len(lay_out(sample.height, sample.width, self.upsample).windows):
                chosen.append(sample)
            if (windows := windows + count) >= VALIDATION_WINDOWS:
                break
        if not chosen:
            raise InputError("no image is large enough to hold a window")
        return list(threads.spread(self.canvas, chosen))

    @cached_property
    def codebook(self) -> Codebook:
        """One vocabulary for all classes, so that they can share an image's codes."""
        return Codebook.learn(self.validation, seed=self.seed)


def positive_features(ensemble: Ensemble, mirrors: bool) -> np.ndarray:
    """The h of eq. 4. If a model lacks its positives, the weights' positive part stands in."""
    if ensemble.positives is None:
        features = np.maximum(ensemble.templates.weights[..., :CHANNELS], 0)
        features *= 0.4 / (features.max(axis=(1, 2, 3), keepdims=True) + 1e-12)
    else:
        features = ensemble.positives * np.float32(STEP)
    return np.concatenate([features, mirror(features)]) if mirrors else features


def paths_on_objects(
    ensemble: Ensemble, descent: Descent, material: Material
) -> Iterator[rejection.Paths]:
    """The paths of the windows in which other images' exemplars find a real object."""
    count, sources = len(ensemble), np.array([e.source for e in ensemble.exemplars])
    boxes = ensemble.templates.with_mirrors().boxes[: descent.taxonomy.leaves]

    def paths(sample: Sample) -> rejection.Paths:
        canvas = material.canvas(sample)
        hits = ensemble.hits(canvas)
        hits = hits[
            (hits.templates < len(boxes)) & (sources[hits.templates % count] != sample.name)
        ]
        true = iou(hits.place(boxes), sample.boxes(ensemble.label)).max(axis=1) >= POSITIVE_OVERLAP
        return rejection.trace(descent, canvas, hits.windows[true])

    return threads.spread(paths, [s for s in material.samples if len(s.boxes(ensemble.label))])


def learn_index(ensemble: Ensemble, method: str, material: Material, recall: float | None) -> None:
    """Add to ``ensemble.index`` what the method needs. Variants share trees and the codebook."""
    learned, switches = ensemble.index, TREES.get(method)
    if method == "beam":
        templates, positives = (
            searched(method, ensemble.templates),
            positive_features(ensemble, True),
        )
        learned |= learn_beam(templates, positives, material.validation, material.seed)
    if (method == "ftvq" or (switches and switches.quantise)) and "codebook" not in learned:
        learned["codebook"] = material.codebook.words
    if switches is None:
        return
    templates = searched(method, ensemble.templates)
    if switches.tree not in learned:
        if len(templates) > LARGEST_TREE:
            raise InputError(f"{method} takes at most {LARGEST_TREE:,} templates; use beam")
        similarity = affinity(templates, positive_features(ensemble, switches.flip))
        learned[switches.tree] = spectral_taxonomy(similarity).children
    if switches.reject:
        descent = make_descent(method, templates, learned, reject=False)
        if recall is None:
            paths = threads.spread(
                lambda c: rejection.trace(descent, c, c.windows), material.validation
            )
            thresholds = rejection.thresholds_by_share(descent, rejection.join(paths))
        else:
            paths = paths_on_objects(ensemble, descent, material)
            thresholds = rejection.thresholds_by_recall(descent, rejection.join(paths), recall)
        learned[f"thresholds-{method}"] = thresholds


def scan_for_calibration(
    ensemble: Ensemble, methods: Sequence[str], material: Material, progress: bool
) -> list[tuple[Scanned, ...]]:
    """For each method, its candidates on every image with the class and on some without."""
    label, sources = ensemble.label, np.array([e.source for e in ensemble.exemplars] * 2)
    showing = [sample for sample in material.samples if len(sample.boxes(label))]
    lacking = [sample for sample in material.samples if not len(sample.boxes(label))]
    # Mined images are unnaturally free of false hits, so they serve only when there are no others.
    fresh = sum(not len(sample.boxes(label)) for sample in material.samples[len(material.mined) :])
    negatives = lacking[-min(max(fresh, _FEWEST_NEGATIVES), CALIBRATION_NEGATIVES) :]

    def scan(sample: Sample) -> list[Scanned]:
        canvas, objects, results = material.canvas(sample), sample.boxes(label), []
        stands_for = 1.0 if len(objects) else len(lacking) / len(negatives)
        for method in methods:
            found = ensemble.candidates(ensemble.hits(canvas, method), canvas)
            from_here = (sources == sample.name)[found.templates]
            results.append(
                Scanned(found, from_here, objects, (sample.height, sample.width), stands_for)
            )
        return results

    scans = threads.spread(scan, showing + negatives)
    bar = threads.progress_bar(f"calibrating {label}", len(showing + negatives), progress, scans)
    return list(zip(*bar, strict=True))


def prepare(
    ensemble: Ensemble,
    methods: Sequence[str],
    material: Material,
    recall: float | None = None,
    progress: bool = False,
) -> None:
    """Make one class ready for some methods. If that fails, the ensemble stays as it was."""
    draft = replace(ensemble, index=dict(ensemble.index))
    for method in methods:
        with threads.linear_algebra():
            learn_index(draft, method, material, recall)
        draft.search(method)
    scans = scan_for_calibration(draft, methods, material, progress) if methods else []
    fitted = {
        m: Calibration.fit(images, len(draft)) for m, images in zip(methods, scans, strict=True)
    }
    ensemble.index, ensemble.calibrations = draft.index, ensemble.calibrations | fitted
    ensemble.forget_searches()


def index(
    detector: Detector,
    data: Dataset,
    method: str | Sequence[str],
    *,
    recall: float | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Detector:
    """Prepare more search methods, in place, and return the detector.

    Parameters
    ----------
    data
        Annotated images, normally the training set. Never the test set: pooling is fitted on them.
    method
        One name from ``METHODS``, or several, which then share one pass over the images.
    recall
        For the rejecting variants: keep this share of the windows on objects, in place of eq. 10.
    """
    methods = check_methods(method)
    if recall is not None and not (0 < recall <= 1 and any(m.endswith("-rej") for m in methods)):
        raise InputError("recall is a share above 0 and at most 1, for methods that end in -rej")
    spellings = [data.find_label(label) for label in detector.labels]
    material = Material(data, detector.upsample, seed)
    for ensemble, spelling in zip(detector.ensembles, spellings, strict=True):
        as_in_data = replace(ensemble, label=spelling)
        prepare(as_in_data, methods, material, recall, progress)
        ensemble.index, ensemble.calibrations = as_in_data.index, as_in_data.calibrations
        ensemble.forget_searches()
    detector.trained_on = np.union1d(detector.trained_on, material.fingerprints)
    return detector
