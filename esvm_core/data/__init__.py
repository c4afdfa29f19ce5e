"""Images and annotated data sets: VOC and COCO files, and rendered scenes."""

from esvm_core.data.dataset import Annotation, Dataset, Sample
from esvm_core.data.images import as_image, read_image
from esvm_core.data.layouts import list_splits, open_dataset

__all__ = [
    "Annotation",
    "Dataset",
    "Sample",
    "as_image",
    "list_splits",
    "open_dataset",
    "read_image",
]
