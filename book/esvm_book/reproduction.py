"""Tables and figures for the reproduction. Each shows whatever book/results/ holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML

from esvm_book import results
from esvm_book.beam import SIX_CLASSES, recorded
from esvm_book.claims import Estimate, Run, covering
from esvm_book.page import table
from esvm_book.results import CLASSES, COUNTERPARTS
from esvm_core.metrics import middle
from esvm_core.plots import METHOD_COLOURS, PALETTE

#: Every method, with a protocol that each run of it records.
RUNS = [*COUNTERPARTS["ap"], ("beam", "paper"), ("nn", "platt"), ("dfun", "platt")]
RUNS += [("dalal-triggs", "raw")]


def overview() -> None:
    """Each class's AP with its interval, beside the paper's full ensemble."""
    theirs = results.published("ESVM")[CLASSES].sort_values(ascending=False, kind="stable")
    _, ax = plt.subplots(figsize=(8, 3.9))
    ax.bar(theirs.index, theirs, color="#D8D8D8", label="published: the full ensemble")
    for shift, run in [(-0.17, ("exhaustive", "paper")), (0.17, ("beam", "default"))]:
        ours = Estimate.of(run)
        if ours.labels:
            x, colour = theirs.index.get_indexer(ours.labels) + shift, METHOD_COLOURS[run[0]]
            low, high = np.transpose([middle(d) for d in ours.draws.to_numpy()])
            ax.vlines(x, low, high, colors=colour, linewidth=1)
            name = f"ours: {run[0]}, {run[1]} pooling"
            ax.plot(x, ours.by_class, "o", ms=4, color=colour, label=name)
    plt.setp(ax.get_xticklabels(), rotation=50, ha="right", rotation_mode="anchor")
    ax.set(ylabel="area AP", xlim=(-0.6, len(CLASSES) - 0.4))
    ax.legend()


def coverage() -> HTML:
    """Which methods were run on which classes."""
    methods: dict[tuple[str, ...], list[str]] = {}
    for run in RUNS:
        methods.setdefault(tuple(results.measured(*run).index), []).append(run[0])
    lines = []
    for labels in sorted(methods, key=len, reverse=True):
        absent = [label for label in CLASSES if label not in labels]
        if not labels or not absent:
            where = covering(labels) or "not measured"
        elif len(labels) <= len(absent):
            where = f"only {', '.join(labels)}"
        else:
            where = f"every class but {', '.join(absent)}"
        names = ", ".join(f"<code>{method}</code>" for method in methods[labels])
        lines.append(f"<li>{names}: <strong>{where}</strong>.</li>")
    return HTML(f"<ul>{''.join(lines)}</ul>")


def provenance() -> str:
    """The commits and machines behind the rows."""
    runs = results.read("voc2007-runs", ["commit", "hardware"]).astype(str)
    if runs.empty:
        return "Nothing has been recorded yet."
    commits, machines = ", ".join(runs.commit.unique()), "; ".join(runs.hardware.unique())
    return f"Commits: {commits}. Hardware: {machines}."


def sketch_losses() -> HTML:
    """The hits that the run's sketches lost, on the test images that were also searched without."""
    columns = ["hits_checked", "hits_lost"]
    runs = results.read("voc2007-runs").reindex(columns=["method", *columns])
    sums = runs[runs.method.isin(["nn", "dfun", "elda", "ftvq"])].groupby("method").sum()
    shown = {
        "hits without the sketch": sums.hits_checked.map("{:,.0f}".format),
        "lost with it": (sums.hits_lost / sums.hits_checked).map("{:.1%}".format),
    }
    note = "Summed over the classes, on every hundredth test image of VOC 2007."
    return table(pd.DataFrame(shown).rename_axis(None), note)


def false_starts(run: Run) -> pd.Series:
    """The 11-point AP that each class loses because its first detection is false, if it does."""
    keys = ["method", "protocol", "label"]
    lost = 1 - results.read("voc2007-curves").set_index(keys).sort_index().loc[run]["0.00"]
    return 100 / 11 * lost[lost > 0]


def _beside(ours: float, theirs: float) -> str:
    forms = [(ours, "{:.1f}"), (theirs, "({:.1f})")]
    return " ".join(form.format(value) for value, form in forms if not np.isnan(value)) or "–"


def _column(run: Run, measure: str) -> dict[str, str]:
    pair = results.paired(*run, measure)
    done, printed = pair.dropna(), results.published(COUNTERPARTS[measure][run], measure)["mean"]
    whole = len(done) == len(CLASSES)
    cells = {label: _beside(*row) for label, row in pair.iterrows()}
    cells["mean, all 20"] = _beside(done.ours.mean() if whole else np.nan, printed)
    cells["mean, those run"] = cells["mean, all 20"] if whole else _beside(*done.mean())
    return cells


def _compact(shown: HTML) -> HTML:
    """A table in smaller type, with every cell on one line."""
    cells = shown.data.replace("<td>", '<td style="white-space: nowrap; text-align: right">')
    return HTML(f'<div style="font-size: 0.85em">{cells}</div>')


def _by_class(frame: pd.DataFrame, measure: str) -> HTML:
    note = f"{results.MEASURES[measure]} in percent. In brackets: {results.SOURCES[measure]}. "
    note += "A bracket on its own is a class that we have not measured. "
    return _compact(table(frame, note + "Each column's last row is over its own classes."))


def slides_table() -> HTML:
    """Table 1 of the slides, turned on its side."""
    rows = COUNTERPARTS["ap_11pt"]
    frame = pd.DataFrame({name: _column(run, "ap_11pt") for run, name in rows.items()})
    for name in ("CZ", "LDPM"):
        quoted = results.published(name, "ap_11pt").rename({"mean": "mean, all 20"})
        frame[name] = quoted.map("({:.1f})".format)
    return _by_class(frame.rename(columns=lambda name: name.replace("+", " +")), "ap_11pt")


def paper_table(methods: Sequence[str]) -> HTML:
    """Some rows of the paper's Tables 2 and 3, turned on their side."""
    columns = {method: _column((method, "paper"), "ap") for method in methods}
    return _by_class(pd.DataFrame(columns), "ap")


def times() -> HTML:
    """The time columns of Tables 2 and 3."""
    ours = recorded("methods").groupby("name").last()
    ms = 1000 * ours.seconds / ours.exemplars
    unit = (1000 * ours.unit_seconds / ours.exemplars).mean()
    names = {m: name for (m, _), name in COUNTERPARTS["ap"].items() if m != "elda"}
    theirs = {m: results.published(name, "ms_per_exemplar")["mean"] for m, name in names.items()}
    frame = pd.DataFrame({"ours": ms, "theirs": theirs}).reindex([*names, "beam"]).astype(float)
    columns = {
        ("ms for each exemplar", "paper"): frame.theirs.map("{:.2f}".format, "ignore"),
        ("ms for each exemplar", "ours"): frame.ours.map("{:.3f}".format, "ignore"),
        ("speed-up", "paper"): frame.theirs["exhaustive"] / frame.theirs,
        ("speed-up", "ours, over NumPy"): unit / frame.ours,
        ("speed-up", "ours, over exhaustive"): frame.ours["exhaustive"] / frame.ours,
    }
    note = "Paper: the mean over 20 classes on an Intel Core i7-2600K. Ours: bus, on one thread, "
    return table(pd.DataFrame(columns).rename_axis(None), note + "from a decoded image to boxes.")


def means() -> HTML:
    """Every method's mean under both poolings, with intervals."""
    rows = {}
    for method in (m for m, protocol in RUNS if protocol == "paper" and m != "elda"):
        paper, default = (Estimate.of((method, protocol)) for protocol in ("paper", "default"))
        if paper.labels:
            rows[method] = {
                "classes": len(paper.labels),
                "published ESVM": results.published("ESVM")[paper.labels].mean(),
                "paper pooling": paper.describe(),
                "default pooling": default.describe(),
                "gain": default.minus(paper).describe("+"),
            }
    note = "Mean area AP in percent, with 95% intervals. Each row is over its own classes."
    frame = pd.DataFrame.from_dict(rows, orient="index")
    return _compact(table(frame, note if rows else "Not measured."))


def curves(runs: Mapping[Run, str]) -> None:
    """Precision against recall on six classes, for runs with their line styles."""
    keys = ["method", "protocol", "label"]
    rows = results.read("voc2007-curves", keys).set_index(keys)
    figure, grid = plt.subplots(2, 3, figsize=(8, 5.2), sharex=True, sharey=True)
    lines = {}
    for ax, label in zip(grid.flat, SIX_CLASSES, strict=True):
        for (method, protocol), style in runs.items():
            if (method, protocol, label) in rows.index:
                curve, colour = rows.loc[method, protocol, label], METHOD_COLOURS[method]
                (line,) = ax.plot(curve.index.astype(float), curve, style, color=colour)
                lines[f"{method} ({protocol})"] = line
        ax.set(xlim=(0, 1), ylim=(0, 1.03), title=label + ": not measured" * (not ax.lines))
    figure.supylabel("precision", size=10)
    for ax in grid[1]:
        ax.set_xlabel("recall")
    if lines:
        figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=3)


def pairing(first: np.ndarray, second: np.ndarray, names: Sequence[str]) -> None:
    """Two methods' AP on the same redraws, and their difference with and without the pairing."""
    _, (left, right) = plt.subplots(1, 2, width_ratios=[2, 3])
    left.scatter(first, second, s=6, color=PALETTE["blue"])
    left.axline((first.mean(), first.mean()), slope=1, color="black", linewidth=1)
    left.set(xlabel=f"AP of {names[0]}", ylabel=f"AP of {names[1]}")
    apart = second - np.roll(first, 1)
    bins = np.histogram_bin_edges(apart, 40).tolist()
    right.hist(apart, bins, color="#BBBBBB", label="on different redraws")
    right.hist(second - first, bins, color=PALETTE["blue"], label="on the same redraw")
    right.set(xlabel=f"AP of {names[1]} − AP of {names[0]}", ylabel="redraws")
    right.legend(loc="upper left")


def outliers(side: int) -> str:
    """The classes whose whole interval lies above (1) or below (-1) the paper's figure."""
    ours, theirs = Estimate.of(("exhaustive", "paper")), results.published("ESVM")
    named = [
        f"{label} ({ours.by_class[label]:.1f} against {theirs[label]:.0f})"
        for label, draws in ours.draws.iterrows()
        if all(side * (end - theirs[label]) > 0.5 for end in middle(draws.to_numpy()))
    ]
    return ", ".join(named) or "none"
