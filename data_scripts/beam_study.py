"""What rescoring buys, and what beam's nodes should be: learned on VOC's train, measured on val.

beam_nodes.csv: the share of the hit weight on objects that a beam keeps, against the share of
(window, family) pairs that it scores, with exact nodes and with lookup tables. A hit weighs
its score + 1, as its vote does.

beam_rescoring.csv: AP against ``rescore``, which is Fig. 8 of Becattini et al. (2017). Pooling is
calibrated once, at each method's default share.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

import esvm_core as esvm
from data_scripts.subsample import Row, Subsample, run
from esvm_core import threads
from esvm_core.boxes import iou
from esvm_core.calibration.platt import POSITIVE_OVERLAP
from esvm_core.data.dataset import Dataset, Sample
from esvm_core.ensemble import Ensemble
from esvm_core.learning.indexing import Material, positive_features
from esvm_core.search.beam import Beam
from esvm_core.search.codebook import Codebook
from esvm_core.search.families import learn_beam
from esvm_core.search.rescoring import Rescored

PAIR_SHARES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1)
RESCORED = {
    "exhaustive": (None,),
    "tree-flip": (0, 0.002, 0.01, 0.05, 0.15),
    "beam": (0.0003, 0.001, 0.004, 0.016, 0.064),
}
POOLINGS = ("paper", "default")
NODE_IMAGES = 60  # with the class, and half as many without


def quantised(canvas: esvm.Canvas, codebook: Codebook) -> esvm.Canvas:
    """Each cell replaced by its codeword. A template scores this as its lookup table would."""
    return replace(canvas, cells=codebook.padded.view(np.uint8)[codebook.codes(canvas)])


def node_rows(ensemble: Ensemble, material: Material, val: Dataset) -> Iterator[Row]:
    """Both kinds of node have the same families, and thresholds learned in their own domain."""
    templates, positives = ensemble.templates.with_mirrors(), positive_features(ensemble, True)
    views: dict[str, Callable] = {
        "exact": lambda canvas: canvas,
        "table": partial(quantised, codebook=material.codebook),
    }
    beams = {
        kind: Beam(templates, learn_beam(templates, positives, [*map(view, material.validation)]))
        for kind, view in views.items()
    }

    def measure(sample: Sample) -> np.ndarray:
        """For each kind and share: weight kept, weight, pairs scored, pairs."""
        canvas, objects = esvm.Canvas.of(sample.image()), sample.boxes(ensemble.label)
        hits, counts = ensemble.hits(canvas), []
        overlaps = iou(hits.place(templates.boxes), objects).max(axis=1, initial=0)
        true = hits[overlaps >= POSITIVE_OVERLAP]
        for kind, beam in beams.items():
            seen, families = views[kind](canvas), len(beam.leaves.members)
            wanted = true.windows * families + beam.leaves.block_of[true.templates]
            for share in PAIR_SHARES:
                windows, nodes = beam.pairs(seen, share)
                kept, votes = np.isin(wanted, windows * families + nodes), true.scores + 1
                pairs = len(canvas.windows) * families
                counts.append((votes[kept].sum(), votes.sum(), len(windows), pairs))
        return np.array(counts)

    sample = Subsample.of(val, ensemble.label, NODE_IMAGES // 2)
    showing = len(val.containing(ensemble.label))
    chosen = [*range(min(showing, NODE_IMAGES)), *range(showing, len(sample.data))]
    weights = sample.weights.copy()
    weights[:showing] = showing / min(showing, NODE_IMAGES)
    counts = list(threads.spread(measure, (sample.data[i] for i in chosen)))
    totals = np.tensordot(weights[chosen], counts, 1)
    settings = [(kind, share) for kind in beams for share in PAIR_SHARES]
    for (kind, share), (kept, weight, scored, pairs) in zip(settings, totals, strict=True):
        name = {"label": ensemble.label, "nodes": kind, "rescore": share}
        yield name | {"pairs": scored / pairs, "kept": kept / weight}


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
    """Both tables."""
    material = Material(train, 1.0, seed=0)
    tables: dict[str, list[Row]] = {"beam_nodes": [], "beam_rescoring": []}
    for ensemble in (ensemble for model in models for ensemble in model.ensembles):
        print(ensemble.label, flush=True)
        tables["beam_nodes"] += node_rows(ensemble, material, val)
        if ensemble.label in options.rescored:
            if missing := [method for method in RESCORED if method not in ensemble.calibrations]:
                esvm.index(esvm.Detector([ensemble]), train, missing, progress=False)
            sample = Subsample.of(val, ensemble.label, options.negatives)
            tables["beam_rescoring"] += rescoring_rows(ensemble, sample)
    return {name: rows for name, rows in tables.items() if rows}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    text = "the classes whose AP is measured at each rescored share"
    parser.add_argument("--rescored", nargs="*", default=["bus", "horse"], help=text)
    run(study, parser, arguments)


if __name__ == "__main__":
    main()
