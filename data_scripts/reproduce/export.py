"""Gathering a class's finished search methods into one model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

import esvm_core as esvm
from data_scripts.reproduce.plan import Task
from data_scripts.reproduce.work import Work
from esvm_core.files import safe_name


def merged(work: Work, tasks: Sequence[Task]) -> esvm.Detector:
    """One model with the methods of some finished tasks, which have the same templates."""
    label, models = tasks[0].label, (esvm.load(work.model(task)) for task in tasks)
    whole = next(models)
    for model in models:
        whole[label].calibrations |= model[label].calibrations
        for name, array in model[label].index.items():
            # Variants share trees and the codebook, and each was calibrated through its own.
            if not np.array_equal(whole[label].index.setdefault(name, array), array):
                raise esvm.InputError(
                    f"{work.folder}: the {label!r} models disagree about {name!r}; "
                    "delete them and prepare the methods in one run"
                )
    return whole


def export(work: Work, label: str, folder: Path) -> list[str]:
    """Write LABEL.npz with every method that is ready for the class's SVMs, and name them."""
    tasks = [Task(label, method) for method in esvm.METHODS]
    if ready := [task for task in tasks if work.model(task).exists()]:
        merged(work, ready).save(folder / f"{safe_name(label)}.npz")
    return [task.method for task in ready]
