"""Pictures and tables for the chapter on rejection."""

from collections.abc import Iterable, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML

from esvm_book import probes, results, study, table
from esvm_book.page import WIDTH, panels
from esvm_book.probes import Probe, survival
from esvm_book.taxonomy import window_picture
from esvm_core import Canvas, plots
from esvm_core.features import FRAME
from esvm_core.plots import PALETTE
from esvm_core.search.rejection import Paths

RANDOM, WANTED = PALETTE["blue"], PALETTE["orange"]


def histograms(anywhere: Paths, wanted: Paths, depths: Sequence[int]) -> None:
    """The scores of both kinds of window at some depths."""
    _, axes = plt.subplots(1, len(depths), figsize=(WIDTH, 2.7), sharex=True, sharey=True)
    bins = np.linspace(np.quantile(anywhere.scores[0], 0.001), -0.7, 45)
    for ax, depth in zip(axes, depths, strict=True):
        for name, paths, colour in [("random", anywhere, RANDOM), ("wanted", wanted, WANTED)]:
            scores = paths.scores[depth - 1, paths.nodes[depth - 1] >= 0]
            ax.hist(scores, bins, density=True, alpha=0.65, color=colour, label=name)
        ax.set(title=f"depth {depth}", xlabel="score of the node", yticks=[])
        ax.locator_params("x", nbins=3)
    axes[0].set_ylabel("density")
    axes[0].legend()


def quota_curves(by_depth: Iterable[np.ndarray]) -> None:
    """The share kept at each level, and the share still alive, for trees of several depths."""
    _, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 2.7), sharex=True, sharey=True)
    for shares in by_depth:
        depths = np.arange(1, len(shares) + 1)
        left.plot(depths, 100 * shares, ".-", label=f"$D = {len(shares)}$")
        right.plot(depths, 100 * np.cumprod(shares), ".-")
    left.set(title="kept by one node", ylabel="windows (%)", xlabel="depth $d$", ylim=(0, 104))
    right.set(title="still alive", xlabel="depth $d$", xticks=range(1, 18, 2))
    left.legend(loc="lower right")


def _centres(canvas: Canvas, windows: np.ndarray, ax: plt.Axes, name: str) -> None:
    frames = canvas.frames(windows)
    plots.show_image(canvas.pixels * (0.65 / 255), ax)
    ax.autoscale(False)
    # The grids of the levels would make moiré patterns, so each dot moves within its own cell.
    jitter = np.random.default_rng(0).uniform(-0.5, 0.5, (canvas.layout.level_at.size, 2))[windows]
    centres = frames[:, :2] + (frames[:, 2:] - frames[:, :2]) * (0.5 + jitter / FRAME)
    size = 1.6 if len(windows) > 500 else 5
    ax.scatter(centres[:, 0], centres[:, 1], s=size, color=PALETTE["yellow"], linewidths=0)
    ax.set_title(f"{name}: {len(windows):,}")


def thinning(canvas: Canvas, passed: Sequence[np.ndarray], at_leaves: np.ndarray) -> None:
    """The windows at the start, after each of the first four levels, and at the leaves."""
    stages = {f"after depth {d}": windows for d, windows in enumerate(passed[:4], 1)}
    stages = {"all windows": canvas.windows, **stages, "at the leaves": at_leaves}
    for ax, (name, windows) in zip(panels(3, 2, 2.25), stages.items(), strict=False):
        _centres(canvas, windows, ax, name)


def dial(
    canvas: Canvas, windows: np.ndarray, anywhere: Paths, wanted: Paths, thresholds: np.ndarray
) -> None:
    """One image's surviving windows, beside what the same thresholds do to many images."""
    figure = plt.figure(figsize=(WIDTH, 3.2), layout="none")  # fixed, so that frames do not jump
    _centres(canvas, windows, figure.add_axes((0, 0.02, 0.48, 0.88)), "windows at the leaves")
    kept, levels = survival(anywhere, thresholds)
    shares = {
        "work": levels.sum() / np.sum(anywhere.nodes >= 0),
        "all windows\nkept": kept.mean(),
        "wanted windows\nkept": survival(wanted, thresholds).kept.mean(),
    }
    ax = figure.add_axes((0.57, 0.17, 0.42, 0.73))
    bars = ax.bar(list(shares), [100 * s for s in shares.values()], color=["grey", RANDOM, WANTED])
    ax.bar_label(bars, fmt="%.1f")
    ax.set(ylim=(0, 108), ylabel="% of the plain tree's")


def victims(found: Sequence[Probe], paths: Paths, by_power: dict[float, np.ndarray]) -> None:
    """The windows that mild thresholds reject, above those that pass with the most to spare."""
    spare = np.where(paths.nodes >= 0, paths.scores - by_power[1][paths.nodes], np.inf).min(axis=0)
    lost_at = np.min(
        [np.where(survival(paths, t).kept, np.inf, power) for power, t in by_power.items()], axis=0
    )
    first, safest = np.lexsort((spare, lost_at))[:6], np.argsort(-spare)[:6]
    titles = [f"lost at {lost_at[i]:g}" if lost_at[i] < np.inf else "never lost" for i in first]
    titles += [f"{spare[i]:.2f} to spare" for i in safest]
    for ax, index in zip(panels(6, 2, 1.55, titles), [*first, *safest], strict=False):
        plots.show_image(window_picture(probes.nth(found, index)), ax)


def work_and_recall(settings: Iterable[np.ndarray], anywhere: Paths, wanted: Paths) -> np.ndarray:
    """(2, settings): the levels for each random window, and the share of wanted windows kept."""
    return np.transpose(
        [(survival(anywhere, t).levels.mean(), survival(wanted, t).kept.mean()) for t in settings]
    )


def tradeoff(rules: dict[str, dict[str, np.ndarray]], anywhere: Paths, wanted: Paths) -> None:
    """Recall against work for two families of thresholds."""
    ax = plt.gca()
    styles = [(PALETTE["purple"], (7, -11), "left"), (PALETTE["green"], (-5, 5), "right")]
    for (name, settings), (colour, offset, side) in zip(rules.items(), styles, strict=True):
        work, recall = work_and_recall(settings.values(), anywhere, wanted)
        ax.plot(work, 100 * recall, "o-", color=colour, label=name)
        for label, x, y in zip(settings, work, 100 * recall, strict=True):
            ax.annotate(label, (x, y), offset, textcoords="offset points", ha=side, size=8)
    ax.set(xlabel="levels for each window", ylabel="wanted windows kept (%)", xlim=1)
    ax.margins(y=0.1)
    ax.legend(loc="lower right")


def by_octave(octave: np.ndarray, rules: dict[str, Paths], kept: Sequence[np.ndarray]) -> None:
    """On each pyramid level, a high score at depth 1 and the share of windows that survive."""
    _, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 2.8), sharex=True)
    for (name, paths), alive in zip(rules.items(), kept, strict=True):
        levels = pd.DataFrame({"score": paths.scores[0], "alive": alive}).groupby(octave)
        left.plot(levels.score.quantile(0.9), label=name)
        right.plot(100 * levels.alive.mean())
    left.set(xlabel="octaves of shrinking", ylabel="90th percentile at depth 1")
    right.set(xlabel="octaves of shrinking", ylabel="windows kept (%)")
    left.legend()


def bonus_rows() -> pd.DataFrame:
    """The share of the hit weight that is rescored on val, for each bonus."""
    rows = results.read("beam_bonus").astype({"bonus": str})
    return rows.groupby("bonus", sort=False)[["kept", "kept_small"]].mean()


def bonus_table() -> HTML:
    """``bonus_rows``, for the page."""
    names = {"kept": "all objects (%)", "kept_small": "on the five finest levels (%)"}
    classes = ", ".join(results.read("beam_bonus").label.unique())
    return table(100 * bonus_rows().rename(columns=names), f"Means over {classes}.")


def rules_table() -> HTML:
    """What each rule for thresholds keeps on VOC."""
    columns = {
        "levels": ("levels for each window", "{:.1f}"),
        "windows_kept": ("windows kept", "{:.1%}"),
        "objects_kept": ("objects kept", "{:.1%}"),
        "clear_kept": ("clear objects kept", "{:.1%}"),
    }
    rows = study.pooled("rejection", "rule").rename({"eq. 10": "the paper's quotas"})
    return study.show("rejection", rows, columns, study.CLEAR)
