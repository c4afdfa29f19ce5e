"""Small data sets with objects of any size: an astronaut's head, pasted on other photographs."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data as photographs

from esvm_core.data import Annotation, Dataset, Sample
from esvm_core.transfer import Mask


@cache
def _pictures():
    head = Image.fromarray(photographs.astronaut()).crop((150, 20, 300, 190))
    backdrops = [photographs.coffee(), photographs.rocket(), photographs.chelsea()]
    return head, [Image.fromarray(backdrop) for backdrop in backdrops]


def collage(seed, head=(84, 96), size=(200, 160), blank=False):
    """A sample of ``size`` with one head of about that (width, height), or none."""
    random, (picture, backdrops) = np.random.default_rng(seed), _pictures()
    left, top = random.integers(100, size=2)
    image = backdrops[seed % 3].resize(size, box=(left, top, left + 300, top + 200))
    if blank:
        image = Image.new("RGB", size, "grey")
    objects = ()
    if head:
        x, y = (int(random.integers(room + 1)) for room in np.subtract(size, head))
        trim = random.integers(5, size=4) * (1, 1, -1, -1)
        image.paste(picture.resize(head, box=tuple(trim + (0, 0, *picture.size))), (x, y))
        box = (x, y, x + head[0], y + head[1])
        objects = (Annotation("head", box, False, lambda: {"mask": Mask(np.ones((2, 2), bool))}),)
    pixels = np.array(image)
    return Sample(f"collage{seed}", size[1], size[0], objects, lambda: pixels)


def collages(positives, negatives, first=0, **options):
    """So many images with a head, and then so many without."""
    heads = [collage(first + i, **options) for i in range(positives)]
    empty = [collage(first + positives + i, **options | {"head": None}) for i in range(negatives)]
    return Dataset((*heads, *empty), "collages")


def write(samples, folder):
    """Save samples as JPEG files with one COCO file."""
    Path(folder).mkdir(parents=True)
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "head"}]}
    for number, sample in enumerate(samples):
        Image.fromarray(sample.image()).save(Path(folder, f"{sample.name}.jpg"), quality=90)
        coco["images"].append({"id": number, "file_name": f"{sample.name}.jpg"})
        for x1, y1, x2, y2 in (found.box for found in sample.objects):
            box = [x1, y1, x2 - x1, y2 - y1]
            coco["annotations"].append({"image_id": number, "category_id": 1, "bbox": box})
    Path(folder, "coco.json").write_text(json.dumps(coco))
