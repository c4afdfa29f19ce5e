"""Read exact annotations off a rendered view."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from esvm_core.boxes import area, clip
from esvm_core.data.dataset import Annotation
from esvm_core.data.scenes.camera import View
from esvm_core.data.scenes.models import FACES
from esvm_core.data.scenes.street import HEIGHT, WIDTH
from esvm_core.transfer.attachments import Angle, Attachment, Boxes, LabelMap, Mask, Mesh, Tag

#: An object is difficult if less than this share of it shows, or if it is shorter than this.
MIN_VISIBLE, MIN_PIXELS = 0.5, 48


def _attachments(
    label: str, faces: np.ndarray, triangles: np.ndarray, yaw: float, rider: list
) -> dict[str, Attachment]:
    vertices, numbers = np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True)
    side = "right" if yaw > 0 else "left"
    found: dict[str, Attachment] = {
        "mask": Mask(faces > 0),
        "pose": Tag("frontal" if abs(yaw) < 30 else "rear" if abs(yaw) > 150 else side),
        "yaw": Angle(yaw),
        "mesh": Mesh(vertices, numbers.reshape(-1, 3)),
    }
    if label in ("bus", "car"):
        found["faces"] = LabelMap(faces.copy(), FACES)
    if label in ("bicycle", "motorbike"):
        found["rider"] = Boxes(np.array(rider, float).reshape(-1, 4))
    return found


def annotate(view: View, focal_length: float) -> tuple[Annotation, ...]:
    """Annotate every object that shows. As in VOC, a box bounds the visible part."""
    found: dict = {}
    for number, (model, triangles) in reversed(list(enumerate(view.objects.items(), 1))):
        x, y, depth = triangles.reshape(-1, 3).T
        whole = np.array([x.min() // 1, y.min() // 1, x.max() // 1 + 1, y.max() // 1 + 1], int)
        x1, y1, x2, y2 = inside = clip(whole, HEIGHT, WIDTH)
        window = np.s_[2 * y1 : 2 * y2, 2 * x1 : 2 * x2]
        owners, outline = view.owners[window], view.outlines[window] & 1 << number > 0
        own = owners == number
        quarters = [(own * view.faces[window])[i::2, j::2] for i in (0, 1) for j in (0, 1)]
        mask = sum((q > 0).view(np.uint8) for q in quarters) >= 2
        if np.count_nonzero(mask) < 20:
            continue
        rows, columns = np.flatnonzero(np.any(mask, 1)), np.flatnonzero(np.any(mask, 0))
        top, bottom, left, right = rows[0], rows[-1] + 1, columns[0], columns[-1] + 1
        box = (float(x1 + left), float(y1 + top), float(x1 + right), float(y1 + bottom))
        faces = (np.maximum.reduce(quarters) * mask)[top:bottom, left:right]

        if model.rider:  # the next owner, who does not count as an obstacle
            own |= outline & (owners == number + 1)
        visible = np.count_nonzero(own) / np.count_nonzero(outline) * area(inside) / area(whole)
        difficult = bool(visible < MIN_VISIBLE or max(faces.shape) < MIN_PIXELS)

        # Yaw is measured from the line of sight, since that is what decides the appearance.
        sight = math.atan2((whole[0] + whole[2] - WIDTH) / 2, focal_length)
        yaw = (math.degrees(model.heading + sight) + 270) % 360 - 180
        triangles[..., 2] = (triangles[..., 2] / depth.mean() - 1) * focal_length
        rider = [found[model.rider].box] if model.rider in found else []
        mesh = triangles.round(3).astype(np.float32)
        attachments = partial(_attachments, model.label, faces, mesh, yaw, rider)
        found[model] = Annotation(model.label, box, difficult, attachments)
    return tuple(reversed(found.values()))
