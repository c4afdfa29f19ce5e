"""What rescoring buys, and what beam's nodes should be: learned on VOC's train, measured on val.

beam_nodes.csv: the share of the hit weight on objects that a beam keeps, against the share of
(window, family) pairs that it scores, with exact nodes, with lookup tables, and without the bonus
for large windows. A hit weighs its score + 1, as its vote does.

beam_ranking.csv: the same share for the binary trees, if they rescore the windows with the best
score at the leaf, or with the best mean along the path; of the whole image, or of each level.

beam_bonus.csv: the same share for vq-tree-flip-rej, with several bonuses for coarse levels.

beam_rescoring.csv: AP against ``rescore``, which is Fig. 8 of Becattini et al. (2017). Pooling is
calibrated once, at each method's default share.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import esvm_core as esvm
from data_scripts.subsample import Row, Subsample, run
from esvm_core import threads
from esvm_core.boxes import iou
from esvm_core.calibration.platt import POSITIVE_OVERLAP
from esvm_core.data.dataset import Dataset, Sample
from esvm_core.ensemble import Ensemble
from esvm_core.learning.indexing import Material, learn_index, positive_features
from esvm_core.search import beam
from esvm_core.search.codebook import Codebook
from esvm_core.search.families import learn_beam
from esvm_core.search.hits import Hits, Winners
from esvm_core.search.methods import make_descent, searched
from esvm_core.search.rejection import REJECTION_BONUS, join, thresholds_by_share, trace
from esvm_core.search.rescoring import RESCORED_SHARE, Rescored, best_share

PAIR_SHARES = (0.0003, 0.001, 0.003, 0.01, 0.03)
RESCORED = {
    "exhaustive": (None,),
    "tree-flip": (0, 0.002, 0.01, 0.05, 0.15),
    "beam": (0.0003, 0.001, 0.004, 0.016, 0.064),
}
BONUSES = (0, REJECTION_BONUS, 2 * REJECTION_BONUS)
POOLINGS = ("paper", "default")
NODE_IMAGES = 60  # with the class, and half as many without


def quantised(canvas: esvm.Canvas, codebook: Codebook) -> esvm.Canvas:
    """Each cell replaced by its codeword. A template scores this as its lookup table would."""
    return replace(canvas, cells=codebook.padded.view(np.uint8)[codebook.codes(canvas)])


class Searched(NamedTuple):
    """An image, how many it stands for, and exhaustive search's hits on its objects."""

    canvas: esvm.Canvas
    weight: float
    true: Hits


def searched_sample(ensemble: Ensemble, val: Dataset) -> list[Searched]:
    """Some images with the class, and half as many without."""
    boxes = ensemble.templates.with_mirrors().boxes
    sample = Subsample.of(val, ensemble.label, NODE_IMAGES // 2)
    showing = len(val.containing(ensemble.label))
    weights = sample.weights.copy()
    weights[:showing] = showing / min(showing, NODE_IMAGES)

    def search(i: int) -> Searched:
        canvas = esvm.Canvas.of(sample.data[i].image())
        hits = ensemble.hits(canvas)
        overlaps = iou(hits.place(boxes), sample.data[i].boxes(ensemble.label))
        true = hits[overlaps.max(axis=1, initial=0) >= POSITIVE_OVERLAP]
        return Searched(canvas, weights[i], true)

    chosen = [*range(min(showing, NODE_IMAGES)), *range(showing, len(sample.data))]
    return list(threads.spread(search, chosen))


def kept_weight(images: Sequence[Searched], kept: Sequence[np.ndarray]) -> Row:
    """The share of the hit weight that is kept: of all, and of that on the finest levels."""
    votes = np.concatenate([image.weight * (image.true.scores + 1) for image in images])
    small = np.concatenate([c.layout.level_at.take(true.windows) for c, _, true in images]) < 5
    found = votes * np.concatenate(kept)
    return {"kept": found.sum() / votes.sum(), "kept_small": found @ small / (votes @ small)}


def rescored_weight(
    images: Sequence[Searched], winners: Sequence[Winners], by_level: bool = True
) -> Row:
    """``kept_weight`` for the best 5% of each image's winners."""
    kept = []
    for image, found in zip(images, winners, strict=True):
        best = best_share(image.canvas, found, RESCORED_SHARE, by_level)
        kept.append(np.isin(image.true.windows, found.windows[best]))
    return kept_weight(images, kept)


def node_rows(ensemble: Ensemble, material: Material, images: list[Searched]) -> Iterator[Row]:
    """All kinds of node have the same families, and thresholds learned on their own scores."""
    templates, positives = ensemble.templates.with_mirrors(), positive_features(ensemble, True)
    weights = [image.weight * len(image.canvas.windows) for image in images]
    kinds: list[tuple[str, Callable[[esvm.Canvas], esvm.Canvas], float]] = [
        ("exact", replace, beam.BONUS_PER_OCTAVE),
        ("table", partial(quantised, codebook=material.codebook), beam.BONUS_PER_OCTAVE),
        ("no bonus", replace, 0),
    ]
    for kind, view, bonus in kinds:
        with patch.object(beam, "BONUS_PER_OCTAVE", bonus):
            index = learn_beam(templates, positives, [*map(view, material.validation)])
            search, seen = beam.Beam(templates, index), [view(image.canvas) for image in images]
            families = len(search.leaves.members)
            for share in PAIR_SHARES:
                kept, scored = [], []
                for canvas, (_, _, true) in zip(seen, images, strict=True):
                    windows, nodes = search.pairs(canvas, share)
                    wanted = true.windows * families + search.leaves.block_of[true.templates]
                    kept.append(np.isin(wanted, windows * families + nodes, kind="table"))
                    scored.append(len(windows) / families / len(canvas.windows))
                name = {"label": ensemble.label, "nodes": kind, "rescore": share}
                pairs = np.average(scored, weights=weights)
                yield name | {"pairs": pairs} | kept_weight(images, kept)


def ranking_rows(ensemble: Ensemble, material: Material, images: list[Searched]) -> Iterator[Row]:
    """How much a mirrored tree has rescored, under each reading of "the best 5%"."""
    draft, images = replace(ensemble, index={}), [image for image in images if len(image.true)]
    for method in ("tree-flip", "vq-tree-flip"):
        learn_index(draft, method, material, None)
        descent = make_descent(method, searched(method, draft.templates), draft.index)
        winners = [descent.winners(image.canvas) for image in images]
        for ranking, by_level in product(("leaf", "path"), (False, True)):
            ranked = [w._replace(merits=w.scores) if ranking == "leaf" else w for w in winners]
            name = {"label": ensemble.label, "method": method, "ranking": ranking}
            yield name | {"by_level": by_level} | rescored_weight(images, ranked, by_level)


def bonus_rows(ensemble: Ensemble, material: Material, images: list[Searched]) -> Iterator[Row]:
    """How much a rejecting tree has rescored, with thresholds learned under each bonus."""
    method, images = "vq-tree-flip", [image for image in images if len(image.true)]
    draft = replace(ensemble, index={})
    learn_index(draft, method, material, None)
    lenient = make_descent(method, searched(method, draft.templates), draft.index)
    descents = {"no rejection": lenient}
    for bonus in BONUSES:
        lenient.bonus = bonus
        paths = threads.spread(lambda c: trace(lenient, c, c.windows), material.validation)
        descents[f"{bonus:g}"] = lenient.rejecting(thresholds_by_share(lenient, join(paths)))
    for name, descent in descents.items():
        winners = [descent.winners(image.canvas) for image in images]
        yield {"label": ensemble.label, "bonus": name} | rescored_weight(images, winners)


def rescoring_rows(ensemble: Ensemble, val: Subsample) -> Iterator[Row]:
    """AP for each method, share and pooling."""
    tree = ensemble.search("tree-flip")
    assert isinstance(tree, Rescored)

    def detect(sample: Sample) -> dict[tuple, tuple[np.ndarray, np.ndarray]]:
        canvas, found = esvm.Canvas.of(sample.image()), {}
        for method, shares in RESCORED.items():
            for share in shares:
                hits = ensemble.hits(canvas, method, share)
                for pooling in POOLINGS:
                    pooled = ensemble.pool(hits, canvas, method, pooling)
                    found[method, share, pooling] = pooled.boxes, pooled.scores
        return found

    descend = tree.screen.winners  # the same for every share, so it is kept with the canvas
    tree.screen = SimpleNamespace(winners=lambda c: c.derived("winners", partial(descend, c)))
    by_image = list(threads.spread(detect, val.data))
    ensemble.forget_searches()
    for method, share, pooling in by_image[0]:
        ap = val.ap(val.judge(found[method, share, pooling] for found in by_image))
        name = {"label": ensemble.label, "method": method, "rescore": share, "pooling": pooling}
        yield name | {"ap": ap}


def study(models: list[esvm.Detector], train: Dataset, val: Dataset, options: Any) -> dict:
    """The four tables."""
    material = Material(train, 1.0, seed=0)
    tables: dict[str, list[Row]] = defaultdict(list)
    for ensemble in (ensemble for model in models for ensemble in model.ensembles):
        print(ensemble.label, flush=True)
        images = searched_sample(ensemble, val)
        tables["beam_nodes"] += node_rows(ensemble, material, images)
        tables["beam_ranking"] += ranking_rows(ensemble, material, images)
        tables["beam_bonus"] += bonus_rows(ensemble, material, images)
        if ensemble.label in options.rescored:
            esvm.index(esvm.Detector([ensemble]), train, list(RESCORED), progress=False)
            sample = Subsample.of(val, ensemble.label, options.negatives)
            tables["beam_rescoring"] += rescoring_rows(ensemble, sample)
    return tables


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    text = "the classes whose AP is measured at each rescored share"
    parser.add_argument("--rescored", nargs="*", default=["bus", "horse"], help=text)
    run(study, parser, arguments)


if __name__ == "__main__":
    main()
