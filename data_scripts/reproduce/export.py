"""Gathering a class's finished search methods into one model file."""

from pathlib import Path

import numpy as np

import esvm_core as esvm
from data_scripts.reproduce.plan import Task
from data_scripts.reproduce.work import Work
from esvm_core.files import safe_name


def export(work: Work, label: str, folder: Path) -> list[str]:
    """Write LABEL.npz with every method that is ready for the class's SVMs, and name them."""
    ready = [method for method in esvm.METHODS if work.model(Task(label, method)).exists()]
    models = (esvm.load(work.model(Task(label, method))) for method in ready)
    if ready:
        merged = next(models)
        for model in models:
            merged[label].calibrations |= model[label].calibrations
            for name, array in model[label].index.items():
                # Variants share trees and the codebook, and each was calibrated through its own.
                if not np.array_equal(merged[label].index.setdefault(name, array), array):
                    raise esvm.InputError(
                        f"{work.folder}: the {label!r} models disagree about {name!r}; "
                        "delete them and prepare the methods in one run"
                    )
        merged.save(folder / f"{safe_name(label)}.npz")
    return ready
