"""From the recorded rows to the verdict on each target, and to the reference page."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from data_scripts.benchmark.inputs import NOISE, USUAL
from data_scripts.benchmark.peers import SVM_NEGATIVES
from esvm_core import METHODS
from esvm_core.learning.indexing import LARGEST_TREE

ROOT = Path(__file__).parents[2]
RESULTS, PAGE = ROOT / "book" / "results", ROOT / "book" / "reference" / "benchmarks.md"
COLUMNS = (  # noqa: SIM905
    "section case name threads exemplars templates classes width height rescore images seconds "
    "search_seconds screen_seconds busy_seconds layout_seconds hits peak_mb unit_seconds "
    "unit_timed_on note commit date"
).split()
LINEAR = 1.25  # growth counts as linear while the cost of a pixel rises by no more than this


def read(folder: Path) -> tuple[pd.DataFrame, dict]:
    """The rows in a folder, and the machine that they come from."""
    if not (folder / "benchmark.json").exists():
        return pd.DataFrame(columns=COLUMNS), {}
    rows = pd.read_csv(folder / "benchmark.csv", dtype={"commit": str, "note": str})
    return rows.reindex(columns=COLUMNS), json.loads((folder / "benchmark.json").read_text())


def pick(rows: pd.DataFrame, section: str, **values: object) -> pd.DataFrame:
    """The rows of one section that have the given values."""
    for column, value in {"section": section, **values}.items():
        rows = rows[rows[column] == value]
    return rows


def one(rows: pd.DataFrame, section: str, **values: object) -> pd.Series:
    """The last such row, or NaN in every column."""
    found = pick(rows, section, **values)
    return found.iloc[-1] if len(found) else pd.Series(np.nan, COLUMNS)


class Target(NamedTuple):
    """A bound on a measured value, which is NaN if it was not measured."""

    what: str
    value: float
    bound: float
    form: str  # how the value and the bound are written
    at_most: bool = False

    @property
    def verdict(self) -> str:
        if np.isnan(self.value):
            return "not measured"
        met = self.value <= self.bound if self.at_most else self.value >= self.bound
        return "met" if met else "**missed**"


def targets(rows: pd.DataFrame) -> Iterator[Target]:
    """Every target. Each is tied to the sizes that it names, so a smaller run cannot meet it."""

    def gain(what: str, row: pd.Series, bound: int) -> Target:
        return Target(what, row.unit_seconds / row.seconds, bound, "B/{}")

    def seconds(section: str, name: str, **values: object) -> float:
        return one(rows, section, name=name, **values).seconds

    hog = seconds("peers", "skimage.feature.hog") / seconds("peers", "Canvas.of")
    yield Target("Whole pyramid, against one level of scikit-image's HOG", hog, 6, "{}× faster")
    for method, bound in {"exhaustive": 4, "ftvq": 10, "vq-tree-flip-rej": 15, "beam": 30}.items():
        yield gain(f"`{method}`, bus", one(rows, "methods", name=method, exemplars=229), bound)
    torch = pick(rows, "peers", case="pytorch").seconds.min() / seconds("methods", "exhaustive")
    yield Target("`exhaustive`, against PyTorch's best", torch, 2, "{}× faster")
    yield gain("`beam`, 20 classes in one call", one(rows, "classes", name="beam", classes=20), 300)
    yield gain("`beam`, 20,000 exemplars", one(rows, "ensembles", case="beam 20000"), 1000)
    trained = one(rows, "training", name="esvm.train", images=5011)
    in_units = trained.seconds / trained.unit_seconds
    yield Target("Training bus on trainval, two threads", in_units, 100, "{} B", True)
    for method in ("exhaustive", "beam"):
        alone, paired = (seconds("threads", method, case=f"data set {n}") for n in (1, 2))
        what = f"Two threads against one over a data set, `{method}`"
        yield Target(what, alone / paired, 1.8, "{}× faster")
    warm, cold = seconds("interfaces", "one photograph"), one(rows, "first-run")
    yield Target("`esvm detect` on one photograph", warm, 2, "{} s", True)
    compiling = np.inf if cold.note == "silent" else cold.seconds
    yield Target("Its first run, which must say that it compiles", compiling, 60, "{} s", True)
    for method in ("exhaustive", "beam"):
        cases = [one(rows, "sizes", name=method, width=w) for w in (320, USUAL[0], 1600, 4000)]
        small, usual, tenfold, largest = cases
        pixels = np.array([case.width * case.height for case in cases])
        growths = [tenfold.seconds, largest.seconds] / pixels[2:] * pixels[1] / usual.seconds
        for times, growth in zip((10, 64), growths, strict=True):
            what = f"`{method}`: time per pixel at {times}× the usual pixels"
            yield Target(what, growth, LINEAR, "{}× the usual", True)
        added = (np.array([tenfold.peak_mb, largest.peak_mb]) - small.peak_mb) / (
            pixels[2:] - pixels[0]
        )
        what = f"`{method}`: added memory per pixel at 64×"
        yield Target(what, added[1] / max(added[0], 1e-12), LINEAR, "{}× that at 10×", True)
        yield Target(f"`{method}`: memory at 4000 × 3000", largest.peak_mb, 1500, "{} MB", True)
    tree = one(rows, "taxonomy", exemplars=4690)
    yield Target("Taxonomy of 9,380 synthetic templates: time", tree.seconds, 60, "{} s", True)
    yield Target("The same: memory", tree.peak_mb, 4000, "{} MB", True)


def figure(value: object) -> str:
    """A number to three figures, or in full if it is larger; text as it is."""
    if pd.isna(value):
        return "–"
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"  # type: ignore[arg-type]


def markdown(frame: pd.DataFrame) -> str:
    """A table, with its numbers aligned to the right."""
    if frame.empty:
        return "Not measured."
    rule = ["--:" if pd.api.types.is_numeric_dtype(kind) else "---" for kind in frame.dtypes]
    lines = [map(figure, frame.columns), rule, *(map(figure, row) for row in frame.to_numpy())]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def targets_table(rows: pd.DataFrame) -> str:
    """Each target beside what was measured."""
    lines = [
        (
            t.what,
            t.form.format(figure(t.bound)),
            "–" if np.isnan(t.value) else t.form.format(figure(t.value)),
            t.verdict,
        )
        for t in targets(rows)
    ]
    return markdown(pd.DataFrame(lines, columns=["What", "Target", "Measured", "Verdict"]))


def _table(rows: pd.DataFrame, first: str, *wanted: str, code: bool = False) -> str:
    columns = {
        first: "`" + rows.name.astype(str) + "`" if code else rows.name,
        "Exemplars": rows.exemplars,
        "Templates": rows.templates,
        "Of which the scan, ms": 1000 * rows.search_seconds,
        "Classes": rows.classes,
        "Threads": rows.threads,
        "Images": rows.images,
        "Width": rows.width,
        "Height": rows.height,
        "Rescored, %": 100 * rows.rescore,
        "s": rows.seconds,
        "ms": 1000 * rows.seconds,
        "B, s": rows.unit_seconds,
        "B ÷ time": rows.unit_seconds / rows.seconds,
        "In units of B": rows.seconds / rows.unit_seconds,
        "Search alone, ms": 1000 * rows.search_seconds,
        "With a bus, ms": 1000 * rows.busy_seconds,
        "ms per megapixel": 1e9 * rows.seconds / (rows.width * rows.height),
        "Layout, s": rows.layout_seconds,
        "Peak, MB": rows.peak_mb,
        "Note": rows.note,
        "Work": rows.case.map(lambda case: case.rpartition(" ")[0]),
    }
    return markdown(pd.DataFrame(columns)[[first, *wanted]])


def _by_size(rows: pd.DataFrame, values: pd.Series, **before: pd.Series) -> str:
    """A column for each method and a row for each number of exemplars."""
    wide = rows.assign(value=values).pivot(index="exemplars", columns="name", values="value")
    wide = wide[[method for method in METHODS if method in wide]]
    first = {name: column.groupby(rows.exemplars).last() for name, column in before.items()}
    wide = pd.concat([pd.DataFrame(first), wide.rename(columns="`{}`".format)], axis=1)
    return markdown(wide.reset_index(names="Exemplars"))


def _setting(rows: pd.DataFrame, machine: dict) -> str:
    if not machine:
        return "Nothing has been measured yet."
    packages = ", ".join(f"{name} {version}" for name, version in machine["packages"].items())
    commits, dates = (", ".join(rows[column].unique()) for column in ("commit", "date"))
    return (
        f"Measured on {dates} at commit {commits}, on {machine['data']}, with "
        f"{machine['photographs']} test images. Machine: {machine['cpu']}, {machine['cores']} "
        f"cores, {', '.join(machine['vectors'])}, {machine['memory_gb']} GiB. Software: "
        f"{machine['system']}, {packages}."
    )


def _pooling(path: Path) -> str:
    if not path.exists():
        return "Not measured."
    rows = pd.read_csv(path, dtype={"commit": str})
    means = rows[rows.label == "mean"].set_index("idea")
    classes = rows[rows.label != "mean"].groupby("idea").label.agg(list)
    ap, change, low, high = (100 * means[name] for name in ("ap", "change", "low", "high"))
    interval = low.map("{:+.1f}".format) + " to " + high.map("{:+.1f}".format)
    columns = {
        "Classes": classes.map(len)[means.index],
        "mAP": ap.map("{:.1f}".format),
        "Against": means.against,
        "Change": change.dropna().map("{:+.1f}".format),
        "95% interval": interval[low.notna()],
    }
    table = markdown(pd.DataFrame(columns, means.index).reset_index(names="Pooling"))
    sets = "; or ".join(dict.fromkeys(", ".join(labels) for labels in classes[means.index]))
    return (
        f"{table}\n\nThe classes are {sets}. Each uses all its val images and "
        f"{rows.negatives[0]} others, weighted to stand for the rest. Commit {rows.commit[0]}."
    )


def page(folder: Path) -> str:
    """The text of ``page.md``, with its tables filled in."""
    rows, machine = read(folder)
    methods, grown = pick(rows, "methods"), pick(rows, "ensembles")
    commands = pick(rows, "interfaces")
    commands = pd.concat([commands[commands.case != "notebook"], pick(rows, "first-run")])
    scaled = grown[grown.unit_timed_on < grown.exemplars].unit_timed_on
    exhaustive = grown[grown.name == "exhaustive"]
    speed = ("ms", "B ÷ time", "Search alone, ms")
    parts = {
        "setting": _setting(rows, machine),
        "targets": targets_table(rows),
        "unit": figure(1000 * one(rows, "methods").unit_seconds),
        "methods": _table(
            methods, "Method", *speed, "With a bus, ms", "Layout, s", "Peak, MB", code=True
        ),
        "kernels": _table(
            pick(rows, "kernels"), "Kernel", "Templates", "ms", "Of which the scan, ms"
        ),
        "peers": _table(pick(rows, "peers"), "Call", "ms", "Note", code=True),
        "classes": _table(
            pick(rows, "classes"),
            "Method",
            *("Classes", "Exemplars", "B, s", *speed, "Layout, s", "Peak, MB"),
            code=True,
        ),
        "grown": _by_size(grown, 1000 * grown.seconds, B=1000 * grown.unit_seconds),
        "grown_memory": _by_size(grown, grown.peak_mb),
        "grown_layout": _by_size(grown, grown.layout_seconds),
        "hit_rates": ", ".join(
            f"{figure(row.hits / row.exemplars)} at {figure(row.exemplars)}"
            for row in exhaustive[exhaustive.exemplars >= 100].itertuples()
        ),
        "scaled": (
            f"Above {figure(scaled.max())} exemplars, B's matrix product is timed on that many and "
            "scaled up in proportion; `--whole-unit` times all of it."
            if len(scaled)
            else ""
        ),
        "sizes": _table(
            pick(rows, "sizes"),
            "Method",
            *("Width", "Height", "ms", "ms per megapixel", "Peak, MB"),
            code=True,
        ),
        "threads": _table(pick(rows, "threads"), "Method", "Work", "Threads", "ms", code=True),
        "rescoring": _table(pick(rows, "rescoring"), "Method", "Rescored, %", "ms", code=True),
        "commands": _table(commands, "`esvm detect`", "Images", "s", "Peak, MB"),
        "notebook": _table(pick(rows, "interfaces", case="notebook"), "Method", "ms", code=True),
        "transfer": _table(pick(rows, "transfer"), "Call", "Images", "ms", code=True),
        "training": _table(pick(rows, "training"), "Stage", "s", "In units of B"),
        "training_memory": figure(one(rows, "training").peak_mb),
        "pooling": _pooling(folder / "pooling_study.csv"),
        "indexing": _table(pick(rows, "indexing"), "Step", "s"),
        "taxonomy": _table(pick(rows, "taxonomy"), "Ensemble", "Exemplars", "s", "Peak, MB"),
    }
    constants = {"noise": NOISE, "negatives": SVM_NEGATIVES, "largest_tree": LARGEST_TREE}
    return Path(__file__).with_name("page.md").read_text("utf-8").format(**parts, **constants)
