"""Dalal and Triggs's detector: all objects of a class are warped to one shape and share one SVM."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from esvm_core import threads
from esvm_core.boxes import area
from esvm_core.calibration.pooling import Calibration
from esvm_core.data.dataset import Dataset, Sample
from esvm_core.detector import Detector
from esvm_core.ensemble import Ensemble, Exemplar
from esvm_core.errors import InputError
from esvm_core.features import FRAME, STEP, mirror
from esvm_core.features.hog import CELL, CHANNELS, hog, round_half_up
from esvm_core.learning.indexing import Material
from esvm_core.learning.negatives import Negatives
from esvm_core.learning.training import negatives_of
from esvm_core.search.banks import FourierBank
from esvm_core.search.hits import MARGIN, Shortlists
from esvm_core.templates import Templates, centred_extent

COST = 0.01  # of a unit of hinge loss, for positives and negatives alike
NEW_PER_ROUND = 1000
SPARE = 0.1  # negatives stay in the cache down to this far below the margin


def common_shape(boxes: np.ndarray) -> tuple[int, int]:
    """Rows and columns of cells: the commonest aspect, at the area of a fairly small object."""
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    logs = np.linspace(-2, 2, 201)
    density = np.exp(-(((logs[:, None] - np.log(heights / widths)) / 0.4) ** 2)).sum(axis=1)
    aspect = np.exp(logs[density.argmax()])
    width = np.sqrt(np.clip(np.quantile(area(boxes), 0.2), 3000, 5000) / aspect) / CELL
    width *= min(1, FRAME / max(width, width * aspect))
    return round_half_up(width * aspect), round_half_up(width)


def warp(image: np.ndarray, box: Sequence[float], rows: int, columns: int) -> np.ndarray:
    """The (rows, columns, 31) features of a box, stretched to that shape."""
    corner, far = np.reshape(box, (2, 2))
    margin = (far - corner) / (columns, rows)  # one cell, because HOG drops its outer ring
    pad = int(np.ceil(max(*(margin - corner), *(far + margin - image.shape[1::-1]), 0))) + 1
    padded = Image.fromarray(np.pad(image, ((pad, pad), (pad, pad), (0, 0)), "edge"))
    size = ((columns + 2) * CELL, (rows + 2) * CELL)
    (left, top), (right, bottom) = corner - margin + pad, far + margin + pad
    patch = padded.resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom))
    return hog(np.asarray(patch))


def one_template(positives: np.ndarray, negatives: Negatives, progress: bool = False) -> Templates:
    """Mine as the exemplars do, for one SVM on (n, rows, columns, 31) positives and mirrors."""
    from sklearn.svm import LinearSVC

    extent = centred_extent(*positives.shape[1:3])
    weights = np.zeros((1, FRAME, FRAME, CHANNELS), np.float32)
    template = Templates(weights, np.zeros(1, np.float32), extent[None], extent[None] * 1.0)
    positives = np.concatenate([positives, mirror(positives)])
    template.cropped(0)[:] = positives.mean(axis=0) - positives.mean()
    # liblinear penalises the bias; a large constant feature makes that penalty small.
    svm = LinearSVC(C=COST, loss="hinge", intercept_scaling=10, tol=0.1, random_state=0)
    images, cache, seen = list(filter(len, negatives.tiles)), positives[:0], 0
    with threads.progress_bar("mining", len(images), progress) as bar:
        while batch := images[seen : 2 * seen + 1]:
            found = Shortlists(1, NEW_PER_ROUND, MARGIN if seen else -np.inf)
            FourierBank(template).scan(negatives.canvas, found, np.concatenate(batch))
            new = negatives.canvas.cut(np.sort(found.windows(0)), extent)[..., :CHANNELS]
            cache = np.concatenate([cache, new * np.float32(STEP)])
            x = np.concatenate([positives, cache]).reshape(-1, positives[0].size)
            svm.fit(x, np.arange(len(x)) < len(positives))
            template.cropped(0)[:] = svm.coef_.reshape(positives[0].shape)
            template.biases[:] = svm.intercept_
            scores = svm.decision_function(x[len(positives) :])
            cache = cache[scores >= min(MARGIN - SPARE, scores.max())]
            seen += len(batch)
            bar.update(len(batch))
    weights[:] = weights.astype(np.float16)  # as they will be saved
    return template


def _ensemble(material: Material, label: str, negatives: Negatives, progress: bool) -> Ensemble:
    def boxes_in(sample: Sample) -> list[tuple[float, float, float, float]]:
        return [o.box for o in sample.objects if o.label == label and not o.difficult]

    def warped(sample: Sample) -> list[np.ndarray]:
        image = sample.image()
        return [warp(image, box, rows, columns) for box in boxes_in(sample)]

    showing = [sample for sample in material.samples if boxes_in(sample)]
    objects = [Exemplar(label, sample.name, box) for sample in showing for box in boxes_in(sample)]
    if not objects:
        raise InputError(f"every {label!r} is marked difficult")
    rows, columns = common_shape(np.array([o.box for o in objects]))
    positives = np.concatenate(list(threads.spread(warped, showing)))
    template = one_template(positives, negatives, progress)
    typical = objects[np.tensordot(positives, template.cropped(0), 3).argmax()]
    return Ensemble(label, (typical,), template, calibrations={"exhaustive": Calibration()})


def dalal_triggs_each(
    data: Dataset, labels: Sequence[str], seed: int = 0, progress: bool = True
) -> Iterator[Detector]:
    """Yield a detector for each class as soon as it is ready. They share their negatives."""
    material = Material(data, 1.0, seed)
    negatives = negatives_of(material, progress)
    for label in map(data.find_label, labels):
        ensemble = _ensemble(material, label, negatives(label), progress)
        yield Detector([ensemble], trained_on=material.fingerprints)


def dalal_triggs(data: Dataset, label: str, *, seed: int = 0, progress: bool = True) -> Detector:
    """A detector with one template for the whole class. Use it with ``pooling="raw"``.

    It cannot tell which object a detection resembles: all name the one that it scores highest.
    """
    return next(dalal_triggs_each(data, [label], seed, progress))
