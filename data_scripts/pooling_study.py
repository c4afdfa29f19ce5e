"""What each idea for pooling hits is worth: learned on VOC's train, measured on val.

Writes pooling_study.csv. The row "mean" of each idea gives its change in AP against the one that it
modifies, with the middle 95% of that change over redraws of the images.
"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

import esvm_core as esvm
from data_scripts.subsample import Row, Subsample, run
from esvm_core import threads
from esvm_core.boxes import clip, iou, nms
from esvm_core.calibration.candidates import Candidates
from esvm_core.calibration.cooccurrence import Cooccurrence
from esvm_core.calibration.platt import POSITIVE_OVERLAP
from esvm_core.calibration.pooling import FINAL_OVERLAP, Scanned
from esvm_core.calibration.voting import Votes
from esvm_core.data.dataset import Dataset, Sample
from esvm_core.ensemble import PAPER_KEEP, Ensemble
from esvm_core.metrics import Evaluation

#: Each idea, and the one that it modifies.
AGAINST = {
    "raw": None,
    "platt": "raw",
    "paper": "platt",
    "paper, with the swap": "paper",
    "paper, suppression by IoU": "paper",
    "paper, with box voting": "paper",
    "default": "paper",
    "default, without box voting": "default",
    "default, suppression by IoU": "default",
    "default, with box regression": "default",
    "default, with an upsampled octave": "default",
    "plain logistic weighing": "default",
    "plain, without the size": "plain logistic weighing",
    "plain, with the co-occurrence score": "plain logistic weighing",
}
SHRINKAGE = 5  # hits' worth of belief that a template's box errs like the others'
DRAWS = 200

Found = tuple[np.ndarray, np.ndarray]  # boxes and scores


class Learned(NamedTuple):
    """What the ideas need beyond the model's own calibration."""

    shifts: np.ndarray  # (templates, 4) corrections to the edges, in widths and heights
    weighings: dict[str, Callable[[np.ndarray], np.ndarray]]


def _sides(boxes: np.ndarray) -> np.ndarray:
    return np.tile(boxes[:, 2:] - boxes[:, :2], 2)


def box_shifts(images: Sequence[Scanned], templates: int) -> np.ndarray:
    """Box regression: each template's mean error on true hits, shrunk towards the common one."""
    owners, errors = [], []
    for image in (image for image in images if len(image.objects)):
        true = image.candidates.only(image.overlaps() >= POSITIVE_OVERLAP)
        nearest = image.objects[iou(true.boxes, image.objects).argmax(axis=1)]
        owners.append(true.templates)
        errors.append((nearest - true.boxes) / _sides(true.boxes))
    owner, error = np.concatenate(owners), np.concatenate(errors)
    sums = np.tile(SHRINKAGE * error.mean(axis=0), (templates, 1))
    np.add.at(sums, owner, error)
    return sums / (np.bincount(owner, minlength=templates)[:, None] + SHRINKAGE)


def _with_more_evidence(votes: Votes, boosted: np.ndarray) -> Votes:
    """The evidence, ending in the size, the size squared and M's part of the co-occurrence score.

    The other part of that score is the sum of the votes, which is evidence already.
    """
    learned = np.maximum(boosted - (np.exp(votes.evidence[:, 1]) - 0.01), 0)
    more = [votes.evidence, votes.evidence[:, -1] ** 2, np.log(learned + 1e-3)]
    return votes._replace(evidence=np.column_stack(more))


def plain_weighings(images: Sequence[Scanned], templates: int) -> dict[str, Callable]:
    """Logistic regressions without the library's priors, which can take any set of features.

    An image's co-occurrence scores come from an M that was fitted on the other half of the images.
    """
    rows, truths, counts = [], [], []
    for half in range(2):
        others = [(image.candidates, image.overlaps()) for image in images[1 - half :: 2]]
        matrix = Cooccurrence.fit(others, templates)
        matrix = matrix._replace(values=2 * matrix.values)  # M is a sum over the images
        for image in images[half::2]:
            votes = Votes.of(image.candidates, *image.size)
            votes = _with_more_evidence(votes, matrix.rescore(image.candidates))
            evidence, true = votes.examples(image.objects, *image.size)
            rows.append(evidence)
            truths.append(true)
            counts.append(np.full(len(true), image.stands_for))
    x, y, weights = map(np.concatenate, (rows, truths, counts))

    def fitted(stop: int | None) -> Callable:
        model = LogisticRegression(solver="newton-cholesky").fit(x[:, :stop], y, weights)
        return lambda evidence: evidence[:, :stop] @ model.coef_[0]

    return {
        "plain logistic weighing": fitted(-1),
        "plain, without the size": fitted(-3),
        "plain, with the co-occurrence score": fitted(None),
    }


def learn(ensemble: Ensemble, train: Subsample) -> Learned:
    """Scan train, leaving out each exemplar's hits on its own image."""
    sources = np.array([e.source for e in ensemble.exemplars] * 2)

    def scan(i: int) -> Scanned:
        sample = train.data[i]
        canvas = esvm.Canvas.of(sample.image())
        found = Candidates.of(ensemble.hits(canvas), ensemble.templates, ensemble.keep(canvas))
        found = found.only(sources[found.templates] != sample.name)
        own, size = np.zeros(len(found.scores), bool), (sample.height, sample.width)
        return Scanned(found, own, sample.boxes(ensemble.label), size, train.weights[i])

    images = list(threads.spread(scan, range(len(train.data))))
    return Learned(box_shifts(images, len(sources)), plain_weighings(images, len(sources)))


def detect(
    ensemble: Ensemble, learned: Learned, upsample: bool, sample: Sample
) -> dict[str, Found]:
    """What each idea finds in one image."""
    image, size = sample.image(), (sample.height, sample.width)
    canvas, calibration = esvm.Canvas.of(image), ensemble.calibration("exhaustive")
    hits = ensemble.hits(canvas)

    def suppressed(boxes: np.ndarray, scores: np.ndarray, measure: str = "own area") -> Found:
        kept = nms(boxes, scores, FINAL_OVERLAP, measure)
        return boxes[kept], scores[kept]

    ten = Candidates.of(hits, ensemble.templates, PAPER_KEEP)
    platt, paper = (calibration.pool(ten, *size, name) for name in ("platt", "paper"))
    # The original's last step: a survivor takes the box of its best calibrated neighbour.
    close = iou(ten.boxes[paper.kept], ten.boxes) > 0.5
    swapped = np.array([np.where(row, platt.scores, -1).argmax() for row in close], int)
    every = Candidates.of(hits, ensemble.templates, ensemble.keep(canvas))
    default = calibration.pool(every, *size, "default")
    moved = every.boxes + learned.shifts[every.templates] * _sides(every.boxes)
    moved = every._replace(boxes=moved).only(np.argsort(moved[:, 0], kind="stable"))
    found = {
        "raw": suppressed(ten.boxes, ten.scores),
        "platt": suppressed(ten.boxes, platt.scores),
        "paper": suppressed(ten.boxes, paper.scores),
        "paper, with the swap": (ten.boxes[swapped], paper.scores[paper.kept]),
        "paper, suppression by IoU": suppressed(ten.boxes, paper.scores, "iou"),
        "paper, with box voting": suppressed(Votes.of(ten, *size).boxes, paper.scores),
        "default": suppressed(default.boxes, default.scores),
        "default, without box voting": suppressed(every.boxes, default.scores),
        "default, suppression by IoU": suppressed(default.boxes, default.scores, "iou"),
    }
    regressed = calibration.pool(moved, *size, "default")
    found["default, with box regression"] = suppressed(regressed.boxes, regressed.scores)
    boosted = calibration.pool(every, *size, "paper").scores
    votes = _with_more_evidence(Votes.of(every, *size), boosted)
    for name, weigh in learned.weighings.items():
        found[name] = suppressed(votes.boxes, weigh(votes.evidence))
    if upsample:
        enlarged = esvm.Detector([ensemble]).detect(image, upsample=2)
        found["default, with an upsampled octave"] = enlarged.boxes, enlarged.scores
    return {name: (clip(boxes, *size), scores) for name, (boxes, scores) in found.items()}


def study(models: list[esvm.Detector], train: Dataset, val: Dataset, options: Any) -> dict:
    """One row for each idea and class, and one for each idea's mean."""
    redraws = np.random.default_rng(0).multinomial(len(val), [1 / len(val)] * len(val), DRAWS)
    aps: dict[str, dict[str, np.ndarray]] = {idea: {} for idea in AGAINST}
    for ensemble in (ensemble for model in models for ensemble in model.ensembles):
        label = ensemble.label
        print(label, flush=True)
        learned = learn(ensemble, Subsample.of(train, label, -(-options.negatives // 2)))
        sample = Subsample.of(val, label, options.negatives)
        search = partial(detect, ensemble, learned, label in options.upsampled)
        by_image = list(threads.spread(search, sample.data))
        for idea in by_image[0]:
            judged: Evaluation = sample.judge(found[idea] for found in by_image)
            aps[idea][label] = np.array([sample.ap(judged, copies) for copies in (None, *redraws)])

    rows: list[Row] = []
    for idea, against in AGAINST.items():
        names = {"idea": idea, "against": against}
        rows += [names | {"label": label, "ap": ap[0]} for label, ap in aps[idea].items()]
        if aps[idea]:
            mean = np.mean(list(aps[idea].values()), axis=0)
            rows.append(names | {"label": "mean", "ap": mean[0]})
            if against:
                change = mean - np.mean([aps[against][label] for label in aps[idea]], axis=0)
                low, high = np.quantile(change[1:], [0.025, 0.975])
                rows[-1] |= {"change": change[0], "low": low, "high": high}
    return {"pooling_study": rows}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    text = "the classes that also try an upsampled octave, which takes four times as long"
    parser.add_argument(
        "--upsampled", nargs="*", default=["aeroplane", "bicycle", "bus"], help=text
    )
    run(study, parser, arguments)


if __name__ == "__main__":
    main()
