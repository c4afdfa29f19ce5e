"""The stopwatch and the pictures for the chapter on kernels."""

import re
import time
from collections.abc import Callable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Rectangle
from threadpoolctl import ThreadpoolController

from esvm_book.page import panels
from esvm_core import Canvas, plots
from esvm_core.kernels.fourier import TILE, TILE_WINDOWS
from esvm_core.plots import PALETTE


def cpu_seconds(work: Callable[[], object]) -> float:
    """The least CPU time of three calls after a warm-up: what one core would need."""
    times = []
    with ThreadpoolController().limit(limits=1):
        for _ in range(4):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return max(min(times[1:]), 1e-6)


def inner_loop(kernel: Any) -> str:
    """The assembly of a compiled function's loop that has the most multiplications."""
    text = kernel.inspect_asm(kernel.signatures[0])
    blocks = re.findall(r"^(\.?LBB\w+):\n((?:(?!\.?LBB).*\n)*?\s+\S+\s+.*\1)$", text, re.MULTILINE)
    multiplying = re.compile(r"vpdp|madd|mul|dot|mla")
    best = max((body for _, body in blocks), key=lambda b: len(multiplying.findall(b)), default="")
    lines = [line.strip().expandtabs(14) for line in best.splitlines()]
    return "\n".join(line for line in lines if not line.startswith("."))


def canvas_picture(canvas: Canvas) -> np.ndarray:
    """How much gradient each cell of a canvas holds."""
    return canvas.cells[..., :18].max(axis=2)


def problem(canvas: Canvas, weights: np.ndarray, scores: np.ndarray) -> None:
    """An image, and its windows times the templates as three blocks."""
    left, right = panels(2, height=2.9)
    plots.show_image(canvas.pixels, left)
    count, templates = scores.shape
    blocks = [
        (0, 0, 4, 6, "sky", f"windows\n{count:,} × {len(weights):,}"),
        (5, 2, 1.3, 4, "orange", f"templates\n{len(weights):,} × {templates}"),
        (7.4, 0, 1.3, 6, "green", f"scores\n{count:,} × {templates}"),
    ]
    for x, y, width, height, colour, name in blocks:
        right.add_patch(Rectangle((x, y), width, height, color=PALETTE[colour], alpha=0.6))
        right.text(x + width / 2, y + height / 2, name, ha="center", va="center",
                   rotation=90 * (width < 2), fontsize=9)  # fmt: skip
    for x, sign in ((4.5, "×"), (6.85, "=")):
        right.text(x, 4, sign, ha="center", va="center", fontsize=14)
    right.set(xlim=(0, 9), ylim=(-0.2, 6.2))


def layouts() -> None:
    """Three orders of the same weights in memory, drawn for four templates of eight weights."""
    _, ax = plt.subplots(figsize=(8, 2.7))
    numbers = np.arange(32).reshape(4, 8)
    orders = {
        "template by template: a vector holds a piece of one template": (numbers, 4),
        "weight by weight: a vector holds one weight of every template": (numbers.T, 4),
        "bytes, four by four: a lane holds four weights of one template": (
            numbers.reshape(4, 2, 4).swapaxes(0, 1),
            16,
        ),
    }
    colours = [PALETTE[name] for name in ("sky", "orange", "green", "purple")]
    for row, (title, (order, loaded)) in enumerate(orders.items()):
        y, width = -3 * row, 4 / loaded**0.5 / 2
        ax.text(0, y + 1.55, title)
        for x, number in enumerate(order.ravel()):
            cell = Rectangle((x * width, y), width, 1.2, fc=colours[number // 8], ec="white")
            ax.add_patch(cell)
            ax.text(
                (x + 0.5) * width, y + 0.55, f"{number % 8}", ha="center", va="center", fontsize=8
            )
        ax.add_patch(Rectangle((0, y), loaded * width, 1.2, fill=False, linewidth=2))
    ax.set(xlim=(-0.2, 32.2), ylim=(-6.2, 2.3))
    ax.set_axis_off()


def roofline(
    points: Mapping[str, tuple[float, float]], bandwidth: float, peaks: Mapping[str, float]
) -> None:
    """Kernels as (multiply-adds per byte, per second), under the limits of loads and arithmetic."""
    _, ax = plt.subplots(figsize=(8, 3.8))
    x = np.geomspace(0.08, 12, 200)
    for (name, peak), style in zip(peaks.items(), ("--", "-"), strict=True):
        ax.loglog(x, np.minimum(bandwidth * x, peak) / 1e9, style, color="grey")
        ax.text(x[-1], 1.1 * peak / 1e9, f"arithmetic on {name}", ha="right", color="dimgrey")
    slope = ax.text(0.1, 0.115 * bandwidth / 1e9, "loading from the cache", color="dimgrey")
    slope.set(rotation=np.degrees(np.arctan(bandwidth / 1e9)), transform_rotates_text=True)
    slope.set_rotation_mode("anchor")
    for name, (intensity, rate) in points.items():
        ax.plot(intensity, rate / 1e9, "o", color=PALETTE["blue"])
        ax.annotate(name, (intensity, rate / 1e9), (6, -11), textcoords="offset points")
    ax.set(xlabel="multiply-adds for each byte loaded", ylabel="billion multiply-adds a second")
    ax.margins(x=0, y=0.12)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:g}")


def tiles(canvas: Canvas, corner: tuple[int, int], circular: np.ndarray) -> None:
    """The canvas with one tile marked, that tile's circular scores, and the part that is valid."""
    titles = ["part of the canvas", "one tile of it", "what the inverse transform gives"]
    whole, tile, result = panels(3, height=3.2, titles=titles)
    picture, (top, left) = canvas_picture(canvas), corner
    whole.imshow(picture, cmap="gray")
    tile.imshow(picture[top : top + TILE, left : left + TILE], cmap="gray")
    whole.set_ylim(max(top - 20, 0) + 72, max(top - 20, 0))
    result.imshow(circular, cmap="viridis")
    for ax, x, y, side in ((whole, left, top, TILE), (result, 0, 0, TILE_WINDOWS)):
        ax.add_patch(Rectangle((x - 0.5, y - 0.5), side, side, fill=False, ec="red", lw=2))
    result.text(TILE / 2, 27, "wrapped round", color="white", ha="center")


def ladder(rates: Mapping[str, float]) -> None:
    """The speed of each step, as bars on a logarithmic axis."""
    _, ax = plt.subplots(figsize=(8, 3.4))
    values = np.array(list(rates.values())) / 1e9
    colours = [PALETTE["red" if "library" in name else "sky"] for name in rates]
    bars = ax.barh(list(rates), values, color=colours, log=True)
    ax.bar_label(bars, [f"{v:,.0f}" if v >= 10 else f"{v:.2g}" for v in values], padding=3)
    ax.set(xlabel="billion multiply-adds of the plain algorithm, a second on one core")
    ax.set_xlim(values.min() / 3, values.max() * 3)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.invert_yaxis()
