"""Measure trees, mirrors, rejection and codebooks on PASCAL VOC 2007, for Part II of the book.

Everything is learned on trainval and measured on test. The results go to taxonomy_*.csv.
"""

import argparse
import sys
import time
import tracemalloc
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from llvmlite.binding import get_host_cpu_name
from threadpoolctl import threadpool_limits

import esvm_core as esvm
from esvm_book import probes
from esvm_book.paths import RESULTS
from esvm_book.probes import Probe
from esvm_core.data.dataset import Dataset
from esvm_core.ensemble import Ensemble
from esvm_core.errors import InputError
from esvm_core.features import FRAME, STEP
from esvm_core.features.hog import CELL
from esvm_core.files import atomic_write, check_writable
from esvm_core.learning.indexing import Material, paths_on_objects, positive_features
from esvm_core.search import rejection
from esvm_core.search.codebook import Codebook
from esvm_core.search.descent import Descent
from esvm_core.search.taxonomy import Taxonomy, affinity, kmeans_taxonomy, spectral_taxonomy
from esvm_core.templates import Templates

IN_DETAIL = ("bicycle", "bus", "horse", "motorbike")
CODEBOOK_SIZES = (4, 16, 64, 256)
RECALLS = (0.99, 0.95, 0.9)
RANDOM_WINDOWS = 10  # from each test image

Row = dict[str, object]


def templates_of(ensemble: Ensemble, mirrors: bool) -> Templates:
    """The leaves of a tree."""
    return ensemble.templates.with_mirrors() if mirrors else ensemble.templates


def build(ensemble: Ensemble, clustering: str, mirrors: bool) -> tuple[Taxonomy, Row]:
    """A tree, with its shape and what it cost, from the affinities to the node means."""
    tracemalloc.start()  # NumPy reports its arrays to it
    start, templates = time.process_time(), templates_of(ensemble, mirrors)
    if clustering == "spectral":
        tree = spectral_taxonomy(affinity(templates, positive_features(ensemble, mirrors)))
    else:
        tree = kmeans_taxonomy(templates)
    tree.means(templates)
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    row = {"clustering": clustering, "mirrors": mirrors, "templates": tree.leaves}
    shape = {"depth": tree.depth, "balance": tree.balance}
    cost = {"cpu_seconds": seconds, "peak_gb": peak / 1e9, "cpu": get_host_cpu_name()}
    return tree, row | shape | cost


def anchored_top_left(ensemble: Ensemble, data: Dataset) -> Ensemble:
    """The same exemplars in the corner of the frame, their positives cut anew from the images."""
    old, samples = ensemble.templates, {sample.name: sample for sample in data}
    positives = []
    for exemplar, box, extent in zip(ensemble.exemplars, old.boxes, old.extents, strict=True):
        if exemplar.source not in samples:
            raise InputError(f"{data.name} lacks {exemplar.source}, which the model was trained on")
        cell = (exemplar.box[2] - exemplar.box[0]) / (box[2] - box[0])  # in pixels of the image
        level = esvm.hog(esvm.features.resize(samples[exemplar.source].image(), CELL / cell))
        padded = np.pad(level, [(FRAME + 1, FRAME + 1)] * 2 + [(0, 0)])  # hog drops one ring
        x, y = np.rint(np.array(exemplar.box[:2]) / cell - box[:2]).astype(int) + extent[:2] + FRAME
        positives.append(np.rint(padded[y : y + FRAME, x : x + FRAME] / STEP).astype(np.uint8))
    return replace(ensemble, templates=probes.top_left(old), positives=np.array(positives))


def descent_row(templates: Templates, tree: Taxonomy, found: Sequence[Probe]) -> Row:
    """How well greedy descent does on the objects' best windows, and on random ones."""
    descent = Descent(templates, tree)
    ranks, shortfalls = probes.greedy_ranks(descent, templates, found)
    background = probes.at_random(found, RANDOM_WINDOWS)
    return {
        "objects": len(ranks),
        "best_leaf": np.mean(ranks == 0),
        "best_five": np.mean(ranks < 5),
        "shortfall": shortfalls.mean(),
        "rescored": probes.rescored(descent, found).mean(),
        "background_best_leaf": np.mean(
            probes.greedy_ranks(descent, templates, background)[0] == 0
        ),
    }


def rejection_rows(
    ensemble: Ensemble, tree: Taxonomy, material: Material, found: Sequence[Probe]
) -> Iterator[Row]:
    """What the mirrored tree keeps of all windows and of the objects', under each rule."""
    descent = Descent(ensemble.templates.with_mirrors(), tree)
    validation = rejection.join(rejection.trace(descent, c, c.windows) for c in material.validation)
    training = rejection.join(paths_on_objects(ensemble, descent, material))
    rules = {
        "none": descent.thresholds,
        "eq. 10": rejection.thresholds_by_share(descent, validation),
    }
    rules |= {f"recall {r}": rejection.thresholds_by_recall(descent, training, r) for r in RECALLS}
    objects = probes.paths(descent, found)
    windows = probes.paths(descent, probes.at_random(found, 1000))
    for rule, thresholds in rules.items():
        yield {
            "rule": rule,
            "objects": objects.nodes.shape[1],
            "objects_kept": probes.survival(objects, thresholds).kept.mean(),
            "windows_kept": probes.survival(windows, thresholds).kept.mean(),
            "levels": probes.survival(windows, thresholds).levels.mean(),
        }


def codebook_rows(
    templates: Templates, codebooks: Sequence[Codebook], found: Sequence[Probe]
) -> Iterator[Row]:
    """The error that each codebook makes in features and scores."""
    for kind, chosen in [("objects", found), ("random", probes.at_random(found, RANDOM_WINDOWS))]:
        for codebook in codebooks:
            errors = probes.quantisation_errors(codebook, templates, chosen)
            yield {"windows": kind, "size": len(codebook.words), **errors}


def study(
    models: Sequence[Path],
    trainval: Dataset,
    test: Dataset,
    in_detail: Sequence[str],
    images: int,
    most_for_kmeans: int,
) -> Iterator[tuple[str, Row]]:
    """Every measurement, as the name of its table and a row."""
    material = Material(trainval, upsample=1.0, seed=0)
    codebooks = [Codebook.learn(material.validation, size) for size in CODEBOOK_SIZES]
    for path in models:
        detector = esvm.load(path)
        ensemble = detector.ensembles[0]
        if len(detector.ensembles) > 1 or detector.upsample != 1:
            raise InputError(f"{path}: the study needs one class to a model, and no upsampling")
        label, trees = ensemble.label, {}
        kinds = [("spectral", False), ("spectral", True), ("k-means", False)]
        for clustering, mirrors in kinds[: 2 + (len(ensemble) <= most_for_kmeans)]:
            trees[clustering, mirrors], row = build(ensemble, clustering, mirrors)
            yield "trees", {"label": label} | row
        if label not in in_detail:
            continue

        samples, both = test.containing(label)[:images], ensemble.templates.with_mirrors()
        found = {m: probes.probe(samples, label, templates_of(ensemble, m)) for m in (False, True)}
        for (clustering, mirrors), tree in trees.items():
            row = {
                "label": label,
                "clustering": clustering,
                "mirrors": mirrors,
                "anchor": "centred",
            }
            yield (
                "descent",
                row | descent_row(templates_of(ensemble, mirrors), tree, found[mirrors]),
            )
        cornered = anchored_top_left(ensemble, trainval)
        tree, _ = build(cornered, "spectral", mirrors=False)
        row = {"label": label, "clustering": "spectral", "mirrors": False, "anchor": "top left"}
        in_corner = probes.probe(samples, label, cornered.templates)
        yield "descent", row | descent_row(cornered.templates, tree, in_corner)

        for row in rejection_rows(ensemble, trees["spectral", True], material, found[True]):
            yield "rejection", {"label": label} | row
        for row in codebook_rows(both, codebooks, found[True]):
            yield "codebooks", {"label": label} | row
        change = np.subtract(*probes.both_mirrorings(samples, label, ensemble.templates).T)
        summary = {"mean_change": change.mean(), "rms_change": np.sqrt(np.mean(change**2))}
        yield "mirrors", {"label": label, "objects": len(change)} | summary


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("voc", type=Path, help="the VOC2007 folder")
    add("models", type=Path, help="a folder with one model for each class, trained on trainval")
    add("--detail", nargs="*", default=IN_DETAIL, help="the classes to search test images for")
    add("--images", type=int, default=120, help="test images of each of those classes")
    add("--kmeans-up-to", type=int, default=1500, help="the most exemplars for a k-means tree")
    add("--output", type=Path, default=RESULTS, help="the folder for the tables")
    options = parser.parse_args(arguments)
    try:
        if not (models := sorted(options.models.glob("*.npz"))):
            raise InputError(f"{options.models}: no .npz models here")
        if options.images < 1:
            raise InputError(f"--images must be at least 1, not {options.images}")
        check_writable(options.output / "taxonomy_trees.csv")
        trainval, test = (esvm.open_dataset(options.voc, split) for split in ("trainval", "test"))
        detail = [test.find_label(label) for label in options.detail]
        tables: dict[str, list[Row]] = {}
        with threadpool_limits(1):  # so that CPU seconds are those of one core
            for name, row in study(
                models, trainval, test, detail, options.images, options.kmeans_up_to
            ):
                tables.setdefault(name, []).append(row)
                print(name, *(f"{v:.3f}" if isinstance(v, float) else v for v in row.values()))
        for name, rows in tables.items():
            with atomic_write(options.output / f"taxonomy_{name}.csv") as file:
                pd.DataFrame(rows).round(4).to_csv(file, index=False)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
