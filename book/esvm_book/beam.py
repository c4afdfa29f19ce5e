"""Pictures and recorded results for the chapter on rescoring and the wider tree."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML
from matplotlib.patches import Rectangle
from PIL import Image

from esvm_book import results
from esvm_book.page import panels, table
from esvm_core import METHODS, Canvas, plots
from esvm_core.data.dataset import Dataset
from esvm_core.ensemble import Ensemble
from esvm_core.metrics import score_detections
from esvm_core.plots import METHOD_COLOURS, PALETTE
from esvm_core.search.hits import Hits
from esvm_core.templates import Templates

SIX_CLASSES = ["bicycle", "bus", "car", "horse", "motorbike", "train"]
_SHARE = "share of the windows that each template scores exactly, ρ"


def recorded(section: str) -> pd.DataFrame:
    """One section of the recorded benchmark."""
    columns = ["section", "name", "exemplars", "rescore", "seconds", "unit_seconds"]
    rows = results.read("benchmark", [*columns, "search_seconds", "screen_seconds"])
    return rows[rows.section == section]


def _in_percent(ax: plt.Axes, label: str) -> None:
    ax.set(xscale="log", xlabel=label)
    ax.xaxis.set_major_formatter(lambda x, _: f"{100 * x:g}%")


def _finish(ax: plt.Axes, **legend: object) -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(**legend)
    elif not ax.has_data():
        ax.text(0.5, 0.5, "not measured", ha="center", transform=ax.transAxes)


def crowds(canvas: Canvas, templates: Templates, found: Mapping[str, Hits]) -> None:
    """The boxes of all the hits of several searches."""
    titles = [f"{name}: {len(hits)} hits" for name, hits in found.items()]
    for ax, hits in zip(panels(len(found), height=2.3, titles=titles), found.values(), strict=True):
        plots.show_image(canvas.pixels // 2, ax)
        for x1, y1, x2, y2 in hits.place(templates.boxes):
            outline = Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, lw=0.5, alpha=0.2)
            outline.set_color(PALETTE["yellow"])
            ax.add_artist(outline)


def accuracy_by_share(aps: Mapping[str, Mapping[float, float]], full: float, ax: plt.Axes) -> None:
    """AP, in percent, against the rescored share. A share of 0 is drawn as a dotted level."""
    ax.axhline(full, color=METHOD_COLOURS["exhaustive"], linewidth=1, label="exhaustive")
    for method, curve in aps.items():
        shares, colour = sorted(share for share in curve if share > 0), METHOD_COLOURS[method]
        ax.plot(shares, [curve[share] for share in shares], "o-", color=colour, label=method)
        if 0 in curve:
            ax.axhline(curve[0], color=colour, linestyle=":", label=f"{method}, ρ = 0")
    _in_percent(ax, "rescored share, ρ")
    ax.set_ylabel("AP")


def average_precision(
    ensemble: Ensemble, data: Dataset, canvases: Sequence[Canvas], hits: Sequence[Hits]
) -> float:
    """Pool each image's hits as exhaustive search would, and judge them; in percent."""
    found = [ensemble.pool(h, canvas) for h, canvas in zip(hits, canvases, strict=True)]
    boxes, scores = [f.boxes for f in found], [f.scores for f in found]
    return 100 * score_detections(data, ensemble.label, boxes, scores).ap


def dial(kept: Mapping[tuple, float], aps: Mapping[tuple, float], full: float) -> None:
    """Hit weight and AP, each given by (method, share), side by side."""
    _, (left, right) = plt.subplots(1, 2)
    for ax, values, factor, level in ((left, kept, 100, 100), (right, aps, 1, full)):
        curves = {m: {s: factor * values[m, s] for _, s in values} for m, _ in values}
        accuracy_by_share(curves, level, ax)
    left.set_ylabel("hit weight on buses kept, %")
    left.legend()


def families(ensemble: Ensemble, data: Dataset, members: np.ndarray, nodes: Templates) -> None:
    """A row for each family: its node as glyphs, then its members' training objects."""
    samples = {sample.name: sample for sample in data}

    def picture(template: int) -> np.ndarray:
        mirrored, e = divmod(template, len(ensemble))
        exemplar = ensemble.exemplars[e]
        piece = Image.fromarray(samples[exemplar.source].image()).crop(exemplar.box)
        piece.thumbnail((60, 60))
        square = Image.new("RGB", (64, 64), "white")
        square.paste(piece, (32 - piece.width // 2, 32 - piece.height // 2))
        return np.asarray(square)[:, :: -1 if mirrored else 1]

    _, grid = plt.subplots(len(members), 2, figsize=(8, 1.6 * len(members)), width_ratios=[1, 4])
    for (left, right), family, weights in zip(grid, members, nodes.weights, strict=True):
        plots.show_hog(np.maximum(weights, 0), left)
        rows = [np.hstack([picture(t) for t in half]) for half in family.reshape(2, -1)]
        plots.show_image(np.vstack(rows), right)
        right.set_axis_on()
        right.set(xticks=[], yticks=[])
        right.spines[:].set(visible=True, color="lightgrey")


def pairs(canvas: Canvas, windows: np.ndarray, nodes: np.ndarray, title: str) -> None:
    """The pairs in the beam: as the centres of their windows, and as a matrix."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 3), width_ratios=[1, 1])
    frames = canvas.frames(windows)
    x, y = (frames[:, :2] + frames[:, 2:]).T / 2
    plots.show_image(canvas.pixels, left).set_title(title)
    left.scatter(x, y, 9, PALETTE["yellow"], edgecolors="black", linewidths=0.3)
    right.scatter(np.searchsorted(canvas.windows, windows), nodes, 25, PALETTE["red"], marker="|")
    right.set(xlabel="window, from fine levels to coarse", ylabel="family")
    right.set(xlim=(0, len(canvas.windows)))
    right.locator_params(axis="y", integer=True)


def strangers(images: Mapping[str, np.ndarray], ratios: Sequence[float]) -> None:
    """Images, each with how many times the planned number of pairs clears the thresholds."""
    titles = [f"{name}: {ratio:.1f}×" for name, ratio in zip(images, ratios, strict=True)]
    for ax, image in zip(panels(len(images), 1, 2, titles), images.values(), strict=True):
        plots.show_image(image, ax)


def voc_rescoring() -> None:
    """Fig. 8 on val: a row for each pooling and a column for each class."""
    rows = results.read("beam_rescoring", ["label", "method", "rescore", "pooling", "ap"])
    labels = list(rows.label.unique()) or ["bus"]
    _, grid = plt.subplots(2, len(labels), figsize=(8, 5.2), squeeze=False, sharex=True)
    for axes, pooling in zip(grid, ("paper", "default"), strict=True):
        for ax, label in zip(axes, labels, strict=True):
            own = rows[(rows.label == label) & (rows.pooling == pooling)]
            aps = {
                m: dict(zip(g.rescore, 100 * g.ap, strict=True)) for m, g in own.groupby("method")
            }
            if full := aps.pop("exhaustive", None):
                accuracy_by_share(aps, max(full.values()), ax)
            ax.set_title(f"{label}, {pooling} pooling")
    for ax in grid[0]:
        ax.set_xlabel("")
    grid[0, 0].figure.legend(
        *grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4
    )


def _node_curves() -> dict[str, pd.DataFrame]:
    columns = ["pairs", "kept", "kept_small"]
    rows = results.read("beam_nodes", ["label", "nodes", "rescore", *columns])
    return {kind: own.groupby("rescore")[columns].mean() for kind, own in rows.groupby("nodes")}


def node_classes() -> int:
    """How many classes the kinds of node were compared on."""
    return results.read("beam_nodes", ["label"]).label.nunique()


def penalty(kind: str, kept: float) -> float:
    """How many times more pairs some nodes need than beam's own, to keep this much hit weight."""
    needed = {k: np.interp(kept, c.kept, np.log(c.pairs)) for k, c in _node_curves().items()}
    return float(np.exp(needed.get(kind, np.nan) - needed.get("exact", np.nan)))


def voc_nodes() -> None:
    """Hit weight kept against pairs scored, for each kind of node."""
    _, (left, right) = plt.subplots(1, 2, sharey=True)
    looks = {
        "exact": ("beam", "o-", METHOD_COLOURS["beam"]),
        "no bonus": ("without the bonus", "o:", METHOD_COLOURS["beam"]),
        "table": ("with table nodes", "s-", METHOD_COLOURS["ftvq"]),
    }
    for ax, column, title in [(left, "kept", "all hits"), (right, "kept_small", "levels 0 to 4")]:
        for kind, curve in _node_curves().items():
            name, style, colour = looks[kind]
            ax.plot(curve.pairs, 100 * curve[column], style, color=colour, label=name)
        _in_percent(ax, "(window, family) pairs scored")
        ax.set_title(title)
    left.set_ylabel("hit weight on objects kept, %")
    _finish(left)


def voc_ranking() -> pd.DataFrame:
    """The percentage of the hit weight that each tree rescores, under each ranking."""
    rows = results.read("beam_ranking")
    among = rows.by_level.map({False: "whole image", True: "each level"})
    kept = rows.assign(among=among).pivot_table("kept", "method", ["among", "ranking"])
    kept = kept.sort_index(axis=1, ascending=[False, True])
    return 100 * kept.rename_axis(index=None, columns=[None, None])


def break_even() -> tuple[float, float, float]:
    """From a line through tree-flip's times: its ms at ρ = 0 and ρ = 1, and exhaustive's ms."""
    rows, dense = recorded("rescoring").query("name == 'tree-flip'"), recorded("methods")
    if rows.empty:
        return np.nan, np.nan, np.nan
    slope, start = np.polyfit(rows.rescore, 1000 * rows.search_seconds, 1)
    return start, start + slope, 1000 * dense[dense.name == "exhaustive"].search_seconds.mean()


def voc_time_by_share() -> None:
    """The search's time against the rescored share, beside the dense scan's."""
    _, ax = plt.subplots()
    for method, rows in recorded("rescoring").groupby("name"):
        ms, colour = 1000 * rows.search_seconds, METHOD_COLOURS[method]
        ax.plot(100 * rows.rescore, ms, "o-", color=colour, label=method)
    if np.isfinite(dense := break_even()[2]):
        ax.axhline(dense, color="black", linewidth=1, label="exhaustive")
    ax.set(xlabel=f"{_SHARE}, %", ylabel="search, ms", ylim=0)
    _finish(ax)


def largest_ensemble(methods: list[str]) -> pd.Series:
    """The methods' seconds at the largest size at which all were timed, which is its name."""
    times = recorded("ensembles").pivot(index="exemplars", columns="name", values="seconds")
    times = times.reindex(columns=methods).dropna()
    return times.iloc[-1] if len(times) else pd.Series(np.nan, methods, name=np.nan)


def voc_time_by_size() -> None:
    """Figs. 5 to 7: whole detections on the left, and the trees without rescoring on the right."""
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 4.2), sharey=True, width_ratios=[3, 2])
    rows = recorded("ensembles").sort_values("exemplars")
    if len(rows):
        unit = 1000 * rows.groupby("exemplars").unit_seconds.last()
        left.plot(unit, ":", color="black", label="B: NumPy's dense scan")
    for method in (m for m in METHODS if m in set(rows.name)):
        own, colour = rows[rows.name == method], METHOD_COLOURS[method]
        left.plot(own.exemplars, 1000 * own.seconds, ".-", color=colour, label=method)
        right.plot(own.exemplars, 1000 * own.screen_seconds, ".-", color=colour)
    for ax, title in ((left, "from image to boxes"), (right, "the trees' descent alone")):
        ax.set(xscale="log", yscale="log", xlabel="exemplars", title=title)
        ax.xaxis.set_major_formatter("{x:,.0f}")
    left.yaxis.set_major_formatter("{x:,.0f}")
    left.set_ylabel("time for one image, ms")
    _finish(left, fontsize=9, loc="upper left")


def voc_speed_and_accuracy() -> None:
    """Each method's time on bus against its AP, over the classes that all were run on."""
    times = 1000 * recorded("methods").set_index("name").seconds
    aps = pd.DataFrame({m: results.measured(m, "default") for m in METHODS})
    aps = aps.dropna(axis=1, how="all").dropna()
    _, ax = plt.subplots(figsize=(8, 4))
    for method in (m for m in aps if m in times):
        marker = "s" if "vq" in method else "*" if method == "beam" else "o"
        size, colour = 14 if method == "beam" else 8, METHOD_COLOURS[method]
        ax.plot(times[method], aps[method].mean(), marker, ms=size, color=colour, label=method)
    classes = ", ".join(aps.index) if len(aps) <= 6 else f"{len(aps)} classes"
    ax.set(xlabel="time for one image with the bus model, ms", ylabel="mean AP", xlim=0)
    ax.set_title(f"AP over {classes}" if len(aps) else "")
    _finish(ax, loc="center left", bbox_to_anchor=(1, 0.5))


def voc_accuracy() -> HTML:
    """What beam gives up on the six classes that the method does best on."""
    aps = pd.DataFrame(
        {
            (f"{pooling} pooling", method): results.measured(method, pooling).reindex(SIX_CLASSES)
            for pooling in ("paper", "default")
            for method in ("exhaustive", "beam")
        }
        | {("paper pooling", "published"): results.published("ESVM")[SIX_CLASSES]}
    ).sort_index(axis=1, level=0, ascending=False, sort_remaining=False)
    aps.loc["mean"] = aps.mean(skipna=False)
    note = "Area AP in percent on the test set. Published: Becattini et al.'s exhaustive search."
    return table(aps.rename_axis(index=None).T, note)
