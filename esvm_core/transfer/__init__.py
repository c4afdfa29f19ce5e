"""Label transfer: a detection inherits whatever is attached to the exemplar that found it."""

from esvm_core.transfer.attachments import (
    Angle,
    Attachment,
    Boxes,
    LabelMap,
    Mask,
    Mesh,
    Points,
    Tag,
)
from esvm_core.transfer.carry import attach, transfer
from esvm_core.transfer.segmentation import class_iou, confusion, paint, segment

__all__ = [
    "Angle",
    "Attachment",
    "Boxes",
    "LabelMap",
    "Mask",
    "Mesh",
    "Points",
    "Tag",
    "attach",
    "class_iou",
    "confusion",
    "paint",
    "segment",
    "transfer",
]
