"""Small synthetic pictures, templates and data sets for the tests of the core."""

from dataclasses import fields, is_dataclass

import numpy as np
from PIL import Image, ImageDraw

from esvm_core.calibration.candidates import Candidates
from esvm_core.data import Annotation, Dataset, Sample
from esvm_core.search.codebook import Codebook
from esvm_core.templates import Templates, centred_extent

# Strokes in the unit square. Neither letter is its own mirror image.
LETTERS = {
    "F": [[(1, 0), (0, 0), (0, 1)], [(0, 0.5), (0.7, 0.5)]],
    "Z": [[(0, 0), (1, 0), (0, 1), (1, 1)]],
}


def grainy(random, picture):
    """Without grain a horizontal edge falls between two bins, and its mirror image in the same."""
    pixels = np.asarray(picture)
    return np.clip(pixels + random.normal(0, 4, pixels.shape), 0, 255).astype(np.uint8)


def clutter(random, height=120, width=160):
    """A uint8 picture of random strokes over soft, grainy colours."""
    colours = Image.fromarray(random.integers(70, 190, (4, 5, 3), np.uint8))
    picture = colours.resize((width, height), Image.Resampling.BICUBIC)
    for _ in range(height * width // 1000):
        ends = random.uniform(0, [width, height]) + random.normal(0, 15, (2, 2))
        colour = tuple(random.integers(256, size=3).tolist())
        ImageDraw.Draw(picture).line(ends.ravel().tolist(), colour, 3)
    return grainy(random, picture)


def lettered(name, random, label=None, box=None, size=(120, 160)):
    """A sample of clutter, with one letter on a pale card unless ``label`` is None."""
    picture, objects = Image.fromarray(clutter(random, *size)), ()
    if label is not None:
        if box is None:
            sides = random.integers([52, 72], [68, 96])
            corner = random.integers(4, size[::-1] - sides - 4)
            box = (*corner.tolist(), *(corner + sides).tolist())
        corner, sides = np.array(box[:2]), np.subtract(box[2:], box[:2])
        pen = ImageDraw.Draw(picture)
        pen.rectangle(box, "gainsboro")
        for stroke in LETTERS[label]:
            points = corner + sides * (0.2 + 0.6 * np.array(stroke))
            pen.line(points.ravel().tolist(), (30, 30, 30), int(sides.min() // 9))
        objects = (Annotation(label, box),)
    pixels = grainy(random, picture)
    return Sample(name, *size, objects, lambda: pixels)


def letters(labels, seed=0):
    """A data set with one sample for each character; a dot is a sample without a letter."""
    random = np.random.default_rng(seed)
    samples = (lettered(f"{seed}-{i}", random, c.strip(".") or None) for i, c in enumerate(labels))
    return Dataset(tuple(samples), "letters")


def random_templates(random, count, channels=31):
    """Templates of many shapes, with the length and the scores of trained ones."""
    weights = np.zeros((count, 12, 12, channels), np.float32)
    extents = np.array([centred_extent(*random.integers(1, 13, 2)) for _ in range(count)])
    for template, (left, top, right, bottom) in zip(weights, extents, strict=True):
        values = random.standard_normal((bottom - top, right - left, channels), np.float32)
        template[top:bottom, left:right] = (values - values.mean()) * 0.7 / values.size**0.5
    biases = random.uniform(-1.1, -0.9, count).astype(np.float32)
    return Templates(weights, biases, extents, extents + random.uniform(-0.4, 0.4, (count, 4)))


def random_boxes(random, count, spread=40):
    """Boxes that often overlap."""
    corners = random.uniform(0, spread, (count, 2))
    return np.hstack([corners, corners + random.uniform(10, 50, (count, 2))])


def as_plain(value):
    """Nested dataclasses as dictionaries and lists, for ``np.testing.assert_equal``."""
    if is_dataclass(value):
        return {f.name: as_plain(getattr(value, f.name)) for f in fields(value) if f.init}
    if isinstance(value, dict):
        return {key: as_plain(item) for key, item in value.items()}
    return list(map(as_plain, value)) if isinstance(value, list | tuple) else value


def assert_same(first, second):
    """Two models, or two sets of hits or detections, agree to the last bit."""
    np.testing.assert_equal(as_plain(first), as_plain(second))


def random_codebook(random, canvas, size=256):
    """The empty cell and some of a canvas's own."""
    cells = random.choice(canvas.cells[canvas.cells.any(axis=2)][:, :31], size)
    cells[0] = 0
    return Codebook(cells)


def random_candidates(random, count, templates):
    """Candidates of a few templates, so that many agree and some repeat."""
    boxes = random_boxes(random, count, spread=25)
    scores = random.uniform(-0.99, 0.5, count).astype(np.float32)
    return Candidates(random.integers(templates, size=count), scores, boxes[boxes[:, 0].argsort()])
