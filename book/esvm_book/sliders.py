"""A slider that needs neither a kernel nor a network: all its frames are drawn in advance."""

import base64
import io
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import matplotlib.pyplot as plt
from IPython.display import HTML

_SHOW = """
const box = this.closest('.slider');
box.querySelectorAll('img').forEach((frame, i) => {
  frame.style.display = i == this.value ? '' : 'none';
  if (i == this.value) box.querySelector('output').textContent = frame.dataset.label;
});
"""
_PLAY = """
const knob = this.closest('.slider').querySelector('input');
const show = value => { knob.value = value; knob.dispatchEvent(new Event('input')); };
clearInterval(this.timer);
show(0);
this.timer = setInterval(
  () => knob.value == knob.max ? clearInterval(this.timer) : show(+knob.value + 1), 700);
"""


def slider(
    draw: Callable[[Any], object], values: Iterable[Any], label: str, alt: str, start: int = 0
) -> HTML:
    """Let the reader move through the figures that ``draw(value)`` makes.

    `label` is a format such as ``"depth {}"``, `alt` describes the figure, and `start` is the
    index of the frame shown first.
    """
    frames, labels = [], []
    for index, value in enumerate(values):
        draw(value)
        picture = io.BytesIO()
        plt.gcf().savefig(picture, format="jpeg", pil_kwargs={"quality": 88, "subsampling": 0})
        plt.close()
        labels.append(escape(label.format(value)))
        frames.append(
            f'<img alt="{escape(alt)} ({labels[-1]})" data-label="{labels[-1]}" '
            f'style="max-width: 100%; {"" if index == start else "display: none"}" '
            f'src="data:image/jpeg;base64,{base64.b64encode(picture.getvalue()).decode()}">'
        )
    return HTML(
        f'<div class="slider">{"".join(frames)}'
        '<div style="display: flex; gap: 1em; align-items: center; margin: 0.4em 0">'
        f'<button type="button" onclick="{escape(_PLAY)}">Play</button>'
        f'<input type="range" min="0" max="{len(frames) - 1}" value="{start}" autocomplete="off" '
        f'aria-label="{escape(alt)}" style="flex: 1; min-width: 0" oninput="{escape(_SHOW)}">'
        f'<output style="flex: 0 0 35%">{labels[start]}</output></div></div>'
    )
