"""The photographs and models that are measured. Nothing here is timed, and all of it is cached."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image

import esvm_core as esvm
from esvm_core.calibration.pooling import Calibration
from esvm_core.data.dataset import Dataset
from esvm_core.ensemble import Ensemble
from esvm_core.files import atomic_write
from esvm_core.learning.indexing import LARGEST_TREE, Material, learn_index
from esvm_core.search.methods import TREES
from esvm_core.templates import Templates

LABEL = "bus"
USUAL = (500, 375)
NOISE = 0.2  # the relative standard deviation of each weight of a copied exemplar
SCALED_METHODS = ("exhaustive", "ftvq", "tree", "vq-tree-rej", "vq-tree-flip-rej", "beam")


@dataclass(frozen=True)
class Inputs:
    """Where the data are, and how much to use. Without ``voc``, rendered scenes stand in."""

    cache: Path
    voc: Path | None = None
    models: Path | None = None
    photographs: int = 32
    data_set_images: int = 200
    training_images: int | None = None
    ensembles: tuple[int, ...] = (1, 10, 100, 1000, 5000, 20_000)
    sizes: tuple[tuple[int, int], ...] = ((320, 240), USUAL, (1600, 1200), (4000, 3000))
    taxonomy_exemplars: int = 4690  # as many as VOC's largest class, person
    patience: float = 1.0  # seconds after which a measurement is not repeated
    largest_unit: int = 1000  # exemplars; B's matrix product is scaled up from this many

    def data(self, split: str) -> Dataset:
        """One split."""
        count = self.training_images if split == "trainval" else None
        if self.voc is None:
            return esvm.scenes(split, count)
        return esvm.open_dataset(self.voc, split=split)[:count]

    def model(self, exemplars: int | None = None) -> Path:
        """The trained bus model, or the ensemble of some other size that was made from it."""
        if exemplars is not None:
            return self.cache / f"{exemplars}-exemplars.npz"
        return (self.models or self.cache) / f"{LABEL}.npz"

    def all_models(self) -> list[Path]:
        """One model for each class."""
        return sorted(self.models.glob("*.npz")) if self.models else [self.model()]

    def files(self, kind: str = "any") -> list[Path]:
        """Test photographs of the usual size: "any", or "busy" ones, which show the class."""
        return sorted(self.cache.glob(f"{kind}-*.jpg"))

    def images(self, size: tuple[int, int] = USUAL, kind: str = "any") -> list[np.ndarray]:
        """Decoded images. Larger ones are mosaics, so that they have as much detail per pixel."""
        photographs = [Image.open(file) for file in self.files(kind)]
        if size[0] <= USUAL[0]:
            return [np.array(photograph.resize(size)) for photograph in photographs]
        pieces, mosaics = cycle(photographs), []
        for _ in range(-(-len(photographs) * USUAL[0] ** 2 // size[0] ** 2)):
            mosaic = Image.new("RGB", size)
            for top in range(0, size[1], USUAL[1]):
                for left in range(0, size[0], USUAL[0]):
                    mosaic.paste(next(pieces), (left, top))
            mosaics.append(np.array(mosaic))
        return mosaics


def methods_at(exemplars: int) -> list[str]:
    """The methods that are followed as the ensemble grows, less those that refuse this size."""
    templates = {m: exemplars * (1 + TREES[m].flip) for m in TREES}
    return [m for m in SCALED_METHODS if templates.get(m, 0) <= LARGEST_TREE]


def resized(real: Ensemble, count: int, seed: int = 0) -> Ensemble:
    """``count`` exemplars: real ones in a random order, then noisy copies of them, in turn.

    Copies fire as often as their originals, and on the same objects, so pooling has real work to
    do. They know nothing new: such an ensemble serves for timing alone.
    """
    random = np.random.default_rng(seed)
    chosen = np.resize(random.permutation(len(real)), count)
    templates: Templates = real.templates[chosen]
    for weights in templates.weights[len(real) :]:
        weights *= 1 + NOISE * random.standard_normal(weights.shape, np.float32)
    exemplars = tuple(replace(real.exemplars[i], attachments={}) for i in chosen)
    positives = None if real.positives is None else real.positives[chosen]
    return Ensemble(real.label, exemplars, templates, positives)


def _write_photographs(inputs: Inputs) -> None:
    test = inputs.data("test")
    for kind, data in (("any", test), ("busy", test.containing(LABEL))):
        for file in inputs.files(kind):
            file.unlink()
        fitting = [s for s in data if inputs.voc is None or (s.width, s.height) == USUAL]
        for sample in fitting[: inputs.photographs]:
            picture = Image.fromarray(sample.image()).resize(USUAL)
            picture.save(inputs.cache / f"{kind}-{sample.name}.jpg", quality=100, subsampling=0)
    Image.fromarray(inputs.images(inputs.sizes[-1])[0]).save(inputs.cache / "largest.jpg")


def prepare(inputs: Inputs, ensembles: bool) -> None:
    """Fill ``inputs.cache`` with whatever it lacks, and compile every kernel."""
    inputs.cache.mkdir(parents=True, exist_ok=True)
    if inputs.models is None and not inputs.model().exists():
        esvm.train(inputs.data("trainval"), LABEL, methods=esvm.METHODS).save(inputs.model())
    detector = esvm.load(inputs.model())

    # The cached files belong to one set of weights and one set of photographs.
    stamp = inputs.cache / "made-from.json"
    before = json.loads(stamp.read_text()) if stamp.exists() else {}
    weights = hashlib.sha256(detector[LABEL].templates.weights.tobytes()).hexdigest()
    now = {"weights": weights, "images": repr((inputs.voc, inputs.photographs, inputs.sizes))}
    if before.get("weights") != weights:
        for file in inputs.cache.glob("*-exemplars.npz"):
            file.unlink()
    if before != now:
        _write_photographs(inputs)
        with atomic_write(stamp) as written:
            written.write(json.dumps(now).encode())

    missing = [count for count in inputs.ensembles if not inputs.model(count).exists()]
    if ensembles and missing:
        material = Material(inputs.data("trainval"), detector.upsample, seed=0)
        weighing = detector[LABEL].calibration("exhaustive").weighing
        for count in missing:
            print(f"indexing {count:,} exemplars", flush=True)
            ensemble = resized(detector[LABEL], count)
            for method in methods_at(count):
                learn_index(ensemble, method, material, None)
                ensemble.calibrations[method] = Calibration(weighing=weighing)
            ensemble.positives = None
            esvm.Detector([ensemble], detector.upsample).save(inputs.model(count))


def compile_kernels() -> None:
    """Use every kernel once, so that no measurement has a compilation in its peak memory."""
    data = esvm.scenes("train", 8)
    detector = esvm.train(data, LABEL, methods=esvm.METHODS, progress=False)
    image = np.array(data.containing(LABEL)[0].image())
    esvm.transfer.segment(detector, detector.detect(image), image.shape)
