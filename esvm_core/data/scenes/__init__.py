"""Rendered street scenes: a data set with exact annotations that needs no download."""

from functools import lru_cache, partial
from numbers import Integral
from random import Random

import numpy as np

from esvm_core.data.dataset import Dataset, Sample
from esvm_core.data.scenes.annotate import annotate
from esvm_core.data.scenes.camera import photograph
from esvm_core.data.scenes.street import HEIGHT, WIDTH, street
from esvm_core.data.scenes.textures import photographs
from esvm_core.errors import InputError

__all__ = ["scenes"]

COUNTS = {"train": 120, "val": 120, "trainval": 240, "test": 120}
MAX_COUNT = 10_000


def scenes(split: str = "trainval", count: int | None = None, seed: int = 0) -> Dataset:
    """Render street scenes of 320 x 240 pixels.

    The labels are "bus", "car", "bicycle", "motorbike" and "person". Every object has the
    attachments "mask", "pose", "yaw" and "mesh"; buses and cars also have "faces", and
    two-wheelers "rider". Objects that are small or largely hidden are ``difficult``.
    Kiosks, trailers, barrows and containers are unlabelled and easily mistaken for vehicles.

    Backdrops, ground and posters come from the photographs inside scikit-image and scikit-learn
    (the latter's are by danielbuechele, CC BY 2.0).

    Parameters
    ----------
    split : {"trainval", "train", "val", "test"}
        "trainval" alternates between "train" and "val". Every object is made afresh, and "test"
        has photographs of its own for backdrops, ground and posters.
    count : int, optional
        How many images, at most 10,000; by default 240 for "trainval" and otherwise 120.
        A smaller count gives the first images of a larger one.
    seed : int
        Another seed gives other scenes.

    Returns
    -------
    Dataset
        Its images are read-only, because later calls share them.
    """
    if split not in COUNTS:
        raise InputError(f"rendered scenes have no split {split!r}; they have: {', '.join(COUNTS)}")
    count = COUNTS[split] if count is None else count
    if not isinstance(count, Integral) or not 0 <= count <= MAX_COUNT:
        raise InputError(f"count must be a whole number from 0 to {MAX_COUNT}, not {count!r}")
    if not isinstance(seed, Integral):
        raise InputError(f"seed must be a whole number, not {seed!r}")
    parts = ("train", "val") if split == "trainval" else (split,)
    samples = (_sample(parts[i % len(parts)], int(seed), i // len(parts)) for i in range(count))
    return Dataset(tuple(samples), f"rendered scenes ({split})")


def _read_only(pixels: bytes) -> np.ndarray:
    return np.frombuffer(pixels, np.uint8).reshape(HEIGHT, WIDTH, 3)


@lru_cache(2048)
def _sample(split: str, seed: int, index: int) -> Sample:
    name = f"{split}-{seed}-{index:04}"
    rng = Random(name)
    scene = street(rng, photographs(split == "test"))
    view = photograph(scene, rng)
    image = partial(_read_only, view.image.tobytes())
    return Sample(name, HEIGHT, WIDTH, annotate(view, scene.focal_length), image)
