"""Label VOC 2007's 442 buses from their boxes with Segment Anything (Kirillov et al., 2023).

Only this script needs ``pip install torch transformers``. It downloads a 375 MB model, and can be
interrupted: each image's embedding is kept in the cache folder.
"""

from __future__ import annotations

import argparse
import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pycocotools.mask import encode
from scipy.ndimage import binary_fill_holes
from tqdm import tqdm

from esvm_book.bus_masks import MASKS, buses
from esvm_core.data import Sample, open_dataset
from esvm_core.files import atomic_write

MODEL = "facebook/sam-vit-base"
SIDE = 1024  # the model sees every image in the top left of a square of this size
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def scaled_size(sample: Sample) -> tuple[int, int]:
    """The image's width and height within the model's square."""
    scale = SIDE / max(sample.width, sample.height)
    return round(sample.width * scale), round(sample.height * scale)


def embed(model: Any, sample: Sample, cache: Path) -> np.ndarray:
    """The image encoder's output, which is nearly all of the work."""
    import torch

    path = cache / f"{sample.name}.npy"
    if not path.exists():
        image = Image.fromarray(sample.image())
        image = image.resize(scaled_size(sample), Image.Resampling.BILINEAR)
        square = np.zeros((SIDE, SIDE, 3), np.float32)
        square[: image.height, : image.width] = (np.asarray(image) / 255 - MEAN) / DEVIATION
        batch = torch.from_numpy(square).permute(2, 0, 1)[None].bfloat16()
        with atomic_write(path) as file:
            np.save(file, model.get_image_embeddings(batch).half().numpy())
    return np.load(path)


def outline(model: Any, sample: Sample, embedding: np.ndarray, box: tuple) -> np.ndarray:
    """The mask, as large as the image, of the object in a box."""
    import torch

    width, height = scaled_size(sample)
    answer = model(
        image_embeddings=torch.from_numpy(embedding).float(),
        input_boxes=torch.tensor([[box]]) * SIDE / max(sample.width, sample.height),
        multimask_output=False,
    )
    logits = Image.fromarray(answer.pred_masks[0, 0, 0].numpy())
    region = (0, 0, width * logits.width / SIDE, height * logits.height / SIDE)
    logits = logits.resize((sample.width, sample.height), Image.Resampling.BILINEAR, region)
    return binary_fill_holes(np.asarray(logits) > 0)  # a window is part of its bus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voc", type=Path, help="the folder VOC2007")
    parser.add_argument("cache", type=Path, help="a folder for 750 MB of embeddings")
    options = parser.parse_args()
    data = [s for split in ("trainval", "test") for s in open_dataset(options.voc, split)]
    options.cache.mkdir(parents=True, exist_ok=True)

    import torch
    from transformers import SamModel

    model = SamModel.from_pretrained(MODEL).eval().requires_grad_(False)
    model.vision_encoder.to(torch.bfloat16)
    masks = {}
    for sample in tqdm([sample for sample in data if any(buses(sample))]):
        embedding = embed(model, sample, options.cache)
        for key, bus in buses(sample):
            runs = encode(np.asfortranarray(outline(model, sample, embedding, bus.box), np.uint8))
            masks[key] = {"size": runs["size"], "counts": runs["counts"].decode()}
    about = f"Model-labelled by {MODEL}. COCO run lengths, by VOC 2007 image and object number."
    with atomic_write(MASKS) as file:
        file.write(gzip.compress(json.dumps({"about": about, "masks": masks}).encode(), mtime=0))


if __name__ == "__main__":
    main()
