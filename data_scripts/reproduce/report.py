"""From saved detections to the tables in book/results/. Rows of other tasks are kept."""

import json
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from data_scripts.reproduce.plan import Task
from data_scripts.reproduce.work import Work
from esvm_core import InputError
from esvm_core.files import atomic_write, blame, make_folder
from esvm_core.metrics import Evaluation, score_detections

RECALLS = np.arange(0, 101, 2) / 100
DRAWS = 200  # of the bootstrap; all rows use the same ones, so they can be averaged or subtracted


def check_results(work: Work, labels: Sequence[str], results: Path) -> None:
    """Fail now if the run could not be scored, or would mix its rows with another experiment's."""
    for label in labels:
        if not any(o.label == label and not o.difficult for s in work.test for o in s.objects):
            raise InputError(f"{work.test.name} has no {label!r} to find; choose other --classes")
    make_folder(results)
    if (results / "voc2007.csv").exists():
        ours = work.settings(Task(labels[0], "exhaustive"))
        with blame(results, KeyError):
            sizes = pd.read_csv(results / "voc2007.csv")["test_images"]
            recorded = pd.read_csv(results / "voc2007-settings.csv", dtype=str).set_index("name")
            same = [recorded.value[[name]] == json.dumps(ours[name]) for name in ("data", "seed")]
        if not pd.concat([*same, sizes == len(work.test)]).all():
            raise InputError(f"{results} is for other data or another seed; give another --results")


def _read(path: Path) -> dict[str, np.ndarray]:
    with blame(f"delete {path}", BadZipFile, EOFError), np.load(path) as arrays:
        return dict(arrays)


def _merge(path: Path, rows: Sequence[dict], keys: list[str]) -> None:
    """Add rows to a table, in place of all that have the same keys."""
    table = pd.DataFrame(rows)
    if path.exists():
        old = pd.read_csv(path, dtype={"commit": str, "settings": str, "value": str})
        replaced = old.set_index(keys).index.isin(table.set_index(keys).index)
        table = pd.concat([old[~replaced], table])
    table = table.sort_values(keys, kind="stable")
    with atomic_write(path) as file:
        table.to_csv(file, index=False, float_format="%.4g", lineterminator="\n")


def _evaluate(work: Work, task: Task, chunks: Sequence[dict], protocol: str) -> Evaluation:
    ends = np.concatenate([chunk[f"{protocol}-counts"] for chunk in chunks]).cumsum()
    found = np.split(np.concatenate([chunk[protocol] for chunk in chunks]), ends[:-1])
    return score_detections(
        work.test, task.label, [f[:, :4] for f in found], [f[:, 4] for f in found]
    )


def _runs(work: Work, task: Task, chunks: Sequence[dict]) -> list[dict]:
    records = [json.loads(str(chunk["record"])) for chunk in chunks]
    timed = [seconds for record in records for seconds in record.pop("timed")]
    totals = pd.DataFrame(records).select_dtypes("number").sum().to_dict()
    searching = records[-1] | totals | {"ms_per_image": 1000 * np.mean(timed)}
    stages = [
        ("train", task.learner, work.templates(task), None),
        ("calibrate", task.method, work.model(task), None),
        ("search", task.method, work.model(task), searching),
    ]
    return [
        {"stage": stage, "method": method, "label": task.label, "settings": path.suffixes[-2][1:]}
        | (record or json.loads(path.with_suffix(".json").read_text()))
        for stage, method, path, record in stages
    ]


def report(work: Work, task: Task, results: Path) -> list[dict]:
    """Record one finished task, and return its rows of voc2007.csv."""
    chunks = [_read(path) for path in work.detections(task).values()]
    rows, curves, draws = [], [], []
    for protocol in task.protocols:
        name = {"method": task.method, "protocol": protocol, "label": task.label}
        found = _evaluate(work, task, chunks, protocol)
        rows.append(
            name | {"ap": found.ap, "ap_11pt": found.ap_11pt, "test_images": len(work.test)}
        )
        best = {f"{r:.2f}": found.precision[found.recall >= r].max(initial=0) for r in RECALLS}
        curves.append(name | best)
        for measure in ("ap", "ap_11pt"):
            drawn = found.resample(measure, DRAWS).round(4)
            draws.append(
                name | {"measure": measure} | {str(i): value for i, value in enumerate(drawn)}
            )
    keys = ["method", "protocol", "label"]
    _merge(results / "voc2007-curves.csv", curves, keys)
    _merge(results / "voc2007-bootstrap.csv", draws, [*keys, "measure"])
    _merge(results / "voc2007-runs.csv", _runs(work, task, chunks), ["stage", "method", "label"])
    settings = [
        {"method": task.method, "name": name, "value": json.dumps(value)}
        for name, value in sorted(work.settings(task).items())
    ]
    _merge(results / "voc2007-settings.csv", settings, ["method"])
    _merge(results / "voc2007.csv", rows, keys)
    return rows
