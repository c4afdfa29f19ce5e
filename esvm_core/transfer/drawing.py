"""Pictures of transfers, drawn with Pillow."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from esvm_core.boxes import mirror_boxes
from esvm_core.data.images import ImageLike, as_image
from esvm_core.transfer.attachments import (
    Alignment,
    Angle,
    Attachment,
    Boxes,
    LabelMap,
    Mask,
    Mesh,
    Points,
    Tag,
)
from esvm_core.transfer.carry import alignments
from esvm_core.transfer.segmentation import paint

if TYPE_CHECKING:
    from esvm_core.data import Dataset
    from esvm_core.detections import Detections
    from esvm_core.detector import Detector

#: Okabe and Ito's orange, sky, green, purple, yellow and blue, for labels 1, 2, ...
COLOURS = np.array(
    [(230, 159, 0), (86, 180, 233), (0, 158, 115), (204, 121, 167), (240, 228, 66), (0, 114, 178)]
)
TILE = (320, 240)
CAPTION = 44  # pixels beneath a tile


def closeup(
    picture: Image.Image,
    box: ArrayLike,
    attachments: Iterable[Attachment] = (),
    mirrored: bool = False,
    size: tuple[int, int] = TILE,
    margin: float = 0.25,
) -> Image.Image:
    """The surroundings of a box, at ``size`` (width, height), with attachments drawn on them."""
    corners = np.reshape(np.asarray(box, float), (2, 2))
    zoom = (size / np.ptp(corners, axis=0)).min() / (1 + margin)
    extent = np.divide(size, zoom)
    # Centre the box, but stay within the picture as far as the box allows.
    spare = picture.size - extent
    origin = np.where(spare < 0, spare / 2, (corners.mean(axis=0) - extent / 2).clip(0, spare))
    origin = origin.clip(corners[1] - extent, corners[0])
    step = max(int(1 / zoom), 1)  # averaging first keeps a large picture from aliasing
    region = [*origin / step, *(origin + extent) / step]
    tile = picture.reduce(step).transform(
        size, Image.Transform.EXTENT, region, Image.Resampling.BICUBIC, fillcolor="white"
    )
    target = ((corners - origin) * zoom).reshape(1, 4)
    if mirrored:
        tile = tile.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        target = mirror_boxes(target, size[0])
    alignment = Alignment(box, target[0], mirrored)
    for attachment in attachments:
        tile = overlay(tile, attachment.carried(alignment), alignment.target)
    return tile


def overlay(picture: Image.Image, attachment: Attachment, box: ArrayLike) -> Image.Image:
    """A copy of an RGB picture with one attachment drawn on it. Tags and angles have no shape."""
    pixels, grey = np.array(picture), np.array(picture.convert("L"))[..., None]
    if isinstance(attachment, Mask | LabelMap):
        labels = paint(attachment, box, pixels.shape).astype(int)
        colours = COLOURS[(labels - 1) % len(COLOURS)]
        pixels[labels > 0] = (0.3 * grey + 0.7 * colours)[labels > 0]
        pixels[_borders(labels[..., None])] = 255
    elif isinstance(attachment, Mesh):
        normals = _normals(attachment, pixels.shape)
        shown = normals.any(axis=2)
        light = 0.35 + 0.65 * np.clip(normals @ (-0.4, -0.5, -0.76), 0, 1)
        pixels[shown] = (0.15 * grey + 0.85 * light[..., None] * (120, 205, 255))[shown]
        pixels[_borders(normals)] = (0, 40, 80)
    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    if isinstance(attachment, Boxes):
        for corners in attachment.xyxy.clip(-9, max(picture.size) + 9).tolist():
            pen.rectangle(corners, outline=tuple(COLOURS[4]), width=3)
    elif isinstance(attachment, Points):
        for xy in attachment.xy.clip(-9, max(picture.size) + 9).tolist():
            pen.circle(xy, 4, fill=tuple(COLOURS[4]), outline="black")
    return picture


def _borders(values: np.ndarray) -> np.ndarray:
    """Where an image of vectors changes abruptly."""
    steps = (np.diff(values, axis=axis, prepend=values.take([0], axis)) for axis in (0, 1))
    return np.any([np.linalg.norm(step, axis=2) > 0.4 for step in steps], axis=0)


def _normals(mesh: Mesh, shape: tuple[int, ...]) -> np.ndarray:
    """At each pixel, the unit normal of the nearest triangle, turned to the camera, or zeros."""
    normals, depth = np.zeros((*shape[:2], 3)), np.full(shape[:2], np.inf)
    corners = mesh.vertices[mesh.triangles]
    crosses = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lows = corners[..., :2].min(axis=1).clip(0, shape[1::-1]).astype(int)
    highs = (corners[..., :2].max(axis=1) + 1).clip(0, shape[1::-1]).astype(int)
    for (a, b, c), cross, (x1, y1), (x2, y2) in zip(corners, crosses, lows, highs, strict=True):
        if abs(cross[2]) < 1e-9:  # seen edge on
            continue
        x, y = np.arange(x1, x2) + 0.5 - a[0], np.arange(y1, y2)[:, None] + 0.5 - a[1]
        u = (x * (c[1] - a[1]) - y * (c[0] - a[0])) / cross[2]
        v = (y * (b[0] - a[0]) - x * (b[1] - a[1])) / cross[2]
        z = a[2] + u * (b[2] - a[2]) + v * (c[2] - a[2])
        nearer = (np.minimum(u, v) >= -1e-9) & (u + v <= 1 + 1e-9) & (z < depth[y1:y2, x1:x2])
        depth[y1:y2, x1:x2][nearer] = z[nearer]
        normals[y1:y2, x1:x2][nearer] = -cross / np.copysign(np.linalg.norm(cross), cross[2])
    return normals


def draw_pairs(
    image: ImageLike, detector: Detector, found: Detections, data: Dataset | None = None
) -> Image.Image:
    """One row for each detection: its exemplar, mirrored if need be, and then the detection.

    A model holds no photographs. The exemplar appears as in ``data``, the training set, if that
    is given; otherwise as its mask, or failing that as its template's HOG glyphs.
    """
    picture = Image.fromarray(as_image(image))
    width, height = TILE[0] + 4, TILE[1] + CAPTION
    sheet = Image.new("RGB", (2 * width - 4, max(len(found) * height, CAPTION)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    if not len(found):
        pen.text((4, 4), "nothing found", "black", font)
    for row, (attached, alignment) in enumerate(alignments(detector, found)):
        index = int(found.exemplars[row])
        inherited = {name: item.carried(alignment) for name, item in attached.items()}
        shapes = [item for name, item in inherited.items() if not isinstance(item, Mesh)]
        if any(isinstance(item, LabelMap) for item in shapes):
            shapes = [item for item in shapes if not isinstance(item, Mask)]
        source, box = _portrait(detector, index, data)
        tiles = (
            closeup(source, box, mirrored=alignment.mirrored),
            closeup(picture, alignment.target, shapes or inherited.values()),
        )
        captions = (
            f"exemplar {index}{', mirrored' * alignment.mirrored}",
            f"{found.labels[row]} {found.scores[row]:.2f}",
        )
        details = detector.exemplars[index].source, _words(inherited)
        for column, (tile, *lines) in enumerate(zip(tiles, captions, details, strict=True)):
            cell = Image.new("RGB", (TILE[0], height), "white")  # cuts off long captions
            cell.paste(tile)
            text = "\n".join(" ".join(line.split())[:80] for line in lines)
            ImageDraw.Draw(cell).text((4, TILE[1] + 2), text, "black", font)
            sheet.paste(cell, (column * width, row * height))
    return sheet


def _words(attachments: dict[str, Attachment]) -> str:
    tags = [f"{name}: {a.value}" for name, a in attachments.items() if isinstance(a, Tag)]
    angles = [f"{n}: {a.degrees:.0f}°" for n, a in attachments.items() if isinstance(a, Angle)]
    return ", ".join(tags + angles)


def _portrait(
    detector: Detector, index: int, data: Dataset | None
) -> tuple[Image.Image, ArrayLike]:
    """The best available picture of an exemplar, and its box there."""
    exemplar = detector.exemplars[index]
    for sample in data or ():
        # Another data set may well use the same file names, so the box has to agree too.
        if sample.name == exemplar.source and any(
            np.allclose(o.box, exemplar.box, atol=0.01) for o in sample.objects
        ):
            return Image.fromarray(sample.image()), exemplar.box
    if isinstance(mask := exemplar.attachments.get("mask"), Mask):
        width, height = np.ptp(np.reshape(exemplar.box, (2, 2)), axis=0)
        scale = TILE[0] / max(width, height)
        picture = Image.fromarray(np.where(mask.pixels, 60, 220).astype(np.uint8))
        picture = picture.resize((int(width * scale) or 1, int(height * scale) or 1))
    else:
        from esvm_core.plots import glyphs

        strokes = glyphs(detector.weights(index))
        picture = Image.fromarray((255 * strokes / (strokes.max() or 1)).astype(np.uint8))
    return picture.convert("RGB"), (0, 0, *picture.size)
