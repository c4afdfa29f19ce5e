"""Kernels that score exactly the pairs that a sketch picks out.

``image`` is what ``sketch_block`` takes, followed by the windows' positions and the cells.
``reading`` is three numbers for each lane: a score is about sketch × unit + bias, ± margin.
``exact`` is the templates' int8 weights, steps, biases and extents.
"""

import numpy as np

from data_scripts.reproduce.sketch.scan import room_for, sketch_block
from data_scripts.reproduce.sketch.shorts import LANES
from esvm_core.kernels.dot import dot_lanes
from esvm_core.kernels.runtime import FRAME, Parts, inline, kernel, scratch
from esvm_core.kernels.shortlist import Lists, offer, set_bars
from esvm_core.kernels.vector import (
    Lanes,
    any_lane,
    convert,
    largest,
    load,
    lowest_bit,
    mask_bits,
    store,
    total,
    where,
    zeros,
)


@inline
def _exact_score(cells: np.ndarray, exact: Parts, template: int, window: int) -> np.float32:
    """One pair. A block of ``ExactBank`` would take 16 times the multiplications."""
    weights, steps, biases, extents = exact
    _, columns, channels = cells.shape
    left, top = extents[template, 0], extents[template, 1]
    right, bottom = extents[template, 2], extents[template, 3]
    sums = zeros(16, np.int32)
    for y in range(top, bottom):
        at, line = (window + y * columns) * channels, (template * FRAME + y) * FRAME * channels
        row = zeros(16, np.int32)
        for i in range(left * channels // 64 * 64, right * channels, 64):
            row = dot_lanes(row, load(cells, at + i, 64), load(weights, line + i, 64))
        sums += row
    return np.float32(total(sums) * np.float64(steps[template]) + biases[template])


@inline
def _lanes(reading: Parts, block: int) -> tuple[Lanes, Lanes, Lanes]:
    at = block * LANES
    return load(reading[0], at, LANES), load(reading[1], at, LANES), load(reading[2], at, LANES)


@inline
def _sketched(sketch: np.ndarray, slot: int) -> Lanes:
    return convert(load(sketch, slot * LANES, LANES), np.float32)


@inline
def _rank(peaks: np.ndarray, strips: int, leaders: np.ndarray) -> None:
    """Put each lane's highest peaks in ``leaders``, in falling order."""
    leaders[:] = -(2**15)
    for strip in range(strips):
        peak = load(peaks, strip * LANES, LANES)
        for at in range(0, leaders.size, LANES):
            leader = load(leaders, at, LANES)
            store(leaders, at, where(peak > leader, peak, leader))
            peak = where(peak > leader, leader, peak)


@kernel
def best_of_templates(
    image: Parts, bank: Parts, reading: Parts, exact: Parts, lists: Lists
) -> None:
    """Fill each template's shortlist with exact scores."""
    quads, slots, bounds, windows, cells = image
    count, keep = lists[0].shape
    room, bars, found = room_for(quads), scratch(LANES), scratch(LANES)
    sketch, peaks, leaders = room[0], room[1], scratch(keep * LANES // 2).view(np.int16)
    for block in range(-(-count // LANES)):
        sketch_block(image, bank, block, room)
        templates = np.arange(block * LANES, (block + 1) * LANES)
        templates[templates >= count] = -1
        set_bars(lists, templates, bars)
        unit, bias, margin = _lanes(reading, block)
        # So many strips reach this that the last place will be about as high. Good windows come
        # in clusters, so that of a long list is mostly higher, and half the margin is enough.
        _rank(peaks, len(bounds) - 1, leaders)
        likely = _sketched(leaders, keep - 1) * unit + (bias + margin * (0.5 - 0.5 / keep))
        for strip in range(len(bounds) - 1):
            bar = load(bars, 0, LANES)
            bar = where(likely > bar, likely, bar) - bias - margin
            if not any_lane(_sketched(peaks, strip) * unit > bar):
                continue
            for i in range(bounds[strip], bounds[strip + 1]):
                wanted = mask_bits(_sketched(sketch, slots[i]) * unit > bar)
                while wanted:
                    lane = lowest_bit(wanted)
                    wanted &= wanted - 1
                    found[lane] = _exact_score(cells, exact, templates[lane], windows[i])
                    if found[lane] > bars[lane]:
                        offer(lists, templates, bars, found, 1 << lane, windows[i])


@kernel
def _first_loser(scores: np.ndarray, places: int, floor: float) -> float:
    above = scores[scores > floor]
    return (
        np.partition(above, len(above) - 1 - places)[-1 - places] if len(above) > places else floor
    )


@kernel
def best_of_windows(
    image: Parts, bank: Parts, reading: Parts, exact: Parts, places: int, high: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each window's best template and its exact score, in so far as they matter.

    They do if the score is among the best ``places`` or above ``high``. Others may come out lower.
    """
    quads, slots, bounds, windows, cells = image
    winners, best = np.zeros(len(slots), np.int64), np.full(len(slots), -np.inf, np.float32)
    room, cut = room_for(quads), -np.inf
    sketch, peaks = room[:2]
    for block in range(len(reading[0]) // LANES):
        sketch_block(image, bank, block, room)
        unit, bias, margin = _lanes(reading, block)
        if block == 0:
            for i, slot in enumerate(slots):
                best[i] = largest(_sketched(sketch, slot) * unit + (bias - margin))
            cut = _first_loser(best, places, cut)
            best[:] = -np.inf
        elif block & (block - 1) == 0:  # the cut rises ever more slowly
            cut = _first_loser(best, places, cut)
        bar = np.float32(min(cut, high))
        for strip in range(len(bounds) - 1):
            if not any_lane(_sketched(peaks, strip) * unit + (bias + margin) > bar):
                continue
            for i in range(bounds[strip], bounds[strip + 1]):
                at_most = _sketched(sketch, slots[i]) * unit + (bias + margin)
                wanted = mask_bits(at_most > max(bar, best[i]))
                while wanted:
                    template = block * LANES + lowest_bit(wanted)
                    score = _exact_score(cells, exact, template, windows[i])
                    if score > best[i]:
                        winners[i], best[i] = template, score
                    wanted &= (wanted - 1) & mask_bits(at_most > best[i])
    return winners, best
