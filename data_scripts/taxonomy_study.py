"""Measure trees, mirrors, rejection and codebooks on PASCAL VOC 2007, for Part II of the book.

Everything is learned on trainval and measured on test. Each class's rows replace its old ones
in taxonomy_*.csv, so the study can be run in parts.
"""

import argparse
import sys
import time
import tracemalloc
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from llvmlite.binding import get_host_cpu_name
from threadpoolctl import threadpool_limits

import esvm_core as esvm
from esvm_book import probes
from esvm_book.paths import RESULTS
from esvm_book.probes import Probe
from esvm_core.data.dataset import Dataset, Sample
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


def anchored_top_left(ensemble: Ensemble, data: Iterable[Sample]) -> Ensemble:
    """The same exemplars in the corner of the frame, their positives cut anew from the images."""
    old, samples = ensemble.templates, {sample.name: sample for sample in data}
    positives = []
    for exemplar, box, extent in zip(ensemble.exemplars, old.boxes, old.extents, strict=True):
        if exemplar.source not in samples:
            raise InputError(
                f"the {ensemble.label} model was trained on {exemplar.source}, not in trainval"
            )
        cell = (exemplar.box[2] - exemplar.box[0]) / (box[2] - box[0])  # in pixels of the image
        level = esvm.hog(esvm.features.resize(samples[exemplar.source].image(), CELL / cell))
        padded = np.pad(level, [(FRAME + 1, FRAME + 1)] * 2 + [(0, 0)])  # hog drops one ring
        x, y = np.rint(np.array(exemplar.box[:2]) / cell - box[:2]).astype(int) + extent[:2] + FRAME
        positives.append(np.rint(padded[y : y + FRAME, x : x + FRAME] / STEP).astype(np.uint8))
    return replace(ensemble, templates=probes.top_left(old), positives=np.array(positives))


def clearer_half(templates: Templates, found: Sequence[Probe]) -> np.ndarray:
    """Which objects score at least the median. The others are barely hit, by any method."""
    best = templates.score(probes.features(found)).max(axis=1)
    return best >= np.median(best)


def descent_row(templates: Templates, tree: Taxonomy, found: Sequence[Probe]) -> Row:
    """How well greedy descent does on the objects' best windows, and on random ones."""
    descent = Descent(templates, tree)
    ranks, shortfalls = probes.greedy_ranks(descent, templates, found)
    at_random, _ = probes.greedy_ranks(descent, templates, probes.at_random(found, RANDOM_WINDOWS))
    rescored = probes.rescored(descent, found)
    return {
        "objects": len(ranks),
        "best_leaf": np.mean(ranks == 0),
        "best_five": np.mean(ranks < 5),
        "shortfall": shortfalls.mean(),
        "rescored": rescored.mean(),
        "clear_rescored": rescored[clearer_half(templates, found)].mean(),
        "random_best_leaf": np.mean(at_random == 0),
    }


def rejection_rows(
    ensemble: Ensemble, tree: Taxonomy, material: Material, found: Sequence[Probe]
) -> Iterator[Row]:
    """What the mirrored tree keeps of all windows and of the objects', under each rule."""
    templates = ensemble.templates.with_mirrors()
    descent, clear = Descent(templates, tree), clearer_half(templates, found)
    validation = rejection.join(rejection.trace(descent, c, c.windows) for c in material.validation)
    training = rejection.join(paths_on_objects(ensemble, descent, material))
    rules = {
        "none": descent.thresholds,
        "eq. 10": rejection.thresholds_by_share(descent, validation),
        **{f"recall {r}": rejection.thresholds_by_recall(descent, training, r) for r in RECALLS},
    }
    objects = probes.paths(descent, found)
    windows = probes.paths(descent, probes.at_random(found, 1000))
    for rule, thresholds in rules.items():
        kept, anywhere = (
            probes.survival(objects, thresholds).kept,
            probes.survival(windows, thresholds),
        )
        yield {
            "rule": rule,
            "objects": len(kept),
            "objects_kept": kept.mean(),
            "clear_kept": kept[clear].mean(),
            "windows_kept": anywhere.kept.mean(),
            "levels": anywhere.levels.mean(),
        }


@cache
def codebooks(material: Material) -> list[Codebook]:
    """One of each size, for all classes."""
    return [Codebook.learn(material.validation, size) for size in CODEBOOK_SIZES]


def codebook_rows(
    templates: Templates, material: Material, found: Sequence[Probe]
) -> Iterator[Row]:
    """The error that each codebook makes in features and scores."""
    for kind, chosen in [("objects", found), ("random", probes.at_random(found, RANDOM_WINDOWS))]:
        for codebook in codebooks(material):
            errors = probes.quantisation_errors(codebook, templates, chosen)
            yield {"windows": kind, "size": len(codebook.words), **errors}


def study(
    ensemble: Ensemble, material: Material, test: Dataset, kmeans: bool
) -> dict[str, list[Row]]:
    """The rows of each table for one class. Without test images, only its trees are measured."""
    kinds = [("spectral", False), ("spectral", True)] + [("k-means", False)] * kmeans
    trees = {kind: build(ensemble, *kind) for kind in kinds}
    tables = {"trees": [row for _, row in trees.values()]}
    if len(test) == 0:
        return tables

    label, cornered = ensemble.label, anchored_top_left(ensemble, material.samples)
    found = {m: probes.probe(test, label, templates_of(ensemble, m)) for m in (False, True)}
    tables["descent"] = [
        {"clustering": clustering, "mirrors": mirrors, "anchor": "centred"}
        | descent_row(templates_of(ensemble, mirrors), tree, found[mirrors])
        for (clustering, mirrors), (tree, _) in trees.items()
    ]
    tree, _ = build(cornered, "spectral", mirrors=False)
    tables["descent"].append(
        {"clustering": "spectral", "mirrors": False, "anchor": "top left"}
        | descent_row(cornered.templates, tree, probes.probe(test, label, cornered.templates))
    )
    tree, _ = trees["spectral", True]
    tables["rejection"] = list(rejection_rows(ensemble, tree, material, found[True]))
    tables["codebooks"] = list(codebook_rows(templates_of(ensemble, True), material, found[True]))
    change = np.subtract(*probes.both_mirrorings(test, label, ensemble.templates).T)
    rms = np.sqrt(np.mean(change**2))
    tables["mirrors"] = [{"objects": len(change), "mean_change": change.mean(), "rms_change": rms}]
    return tables


def record(path: Path, label: str, rows: list[Row]) -> None:
    """Replace one class's rows in a table, and keep the other classes'."""
    table = pd.DataFrame([{"label": label} | row for row in rows]).round(4)
    print(table.to_string(index=False), flush=True)
    if path.exists():
        table = pd.concat([pd.read_csv(path).query("label != @label"), table])
    with atomic_write(path) as file:
        table.sort_values("label", kind="stable").to_csv(file, index=False, float_format="%.4f")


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
        material = Material(trainval, upsample=1.0, seed=0)
        for path in models:
            detector = esvm.load(path)
            if len(detector.ensembles) > 1 or detector.upsample != 1:
                raise InputError(f"{path}: the study needs one class to a model, and no upsampling")
            ensemble, label = detector.ensembles[0], detector.labels[0]
            images = test.containing(label)[: options.images if label in detail else 0]
            with threadpool_limits(1):  # so that CPU seconds are those of one core
                tables = study(ensemble, material, images, len(ensemble) <= options.kmeans_up_to)
            for name, rows in tables.items():
                record(options.output / f"taxonomy_{name}.csv", label, rows)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
