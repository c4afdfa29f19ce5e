"""Images and annotated data sets: VOC and COCO files, and rendered scenes."""

from esvm_core.data.dataset import Annotation, Dataset, Sample
from esvm_core.data.images import as_image, read_image
from esvm_core.data.layouts import list_splits, open_dataset
from esvm_core.data.results import write_coco_results, write_voc_results

__all__ = [
    "Annotation",
    "Dataset",
    "Sample",
    "as_image",
    "list_splits",
    "open_dataset",
    "read_image",
    "write_coco_results",
    "write_voc_results",
]
