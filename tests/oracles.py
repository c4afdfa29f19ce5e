"""Slow, plain float64 statements of what the library computes. None of them calls a kernel."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from esvm_core.features import STEP

MIRRORED = [*range(9, -1, -1), *range(17, 9, -1), 18, *range(26, 18, -1), 29, 30, 27, 28]


def hog(image, size=8):
    """The original's HOG of a float image in 0..1."""
    height, width, _ = image.shape
    rows, columns = int(height / size + 0.5), int(width / size + 0.5)
    y, x = np.arange(1, size * rows - 1), np.arange(1, size * columns - 1)
    at_y, at_x = np.minimum(y, height - 2)[:, None], np.minimum(x, width - 2)
    gx = image[at_y, at_x + 1] - image[at_y, at_x - 1]
    gy = image[at_y + 1, at_x] - image[at_y - 1, at_x]
    colour = (gx**2 + gy**2).argmax(axis=2)[..., None]
    gx, gy = np.take_along_axis(gx, colour, 2), np.take_along_axis(gy, colour, 2)
    angles = np.radians(20 * np.arange(9))
    along = gx * np.cos(angles).round(4) + gy * np.sin(angles).round(4)
    k = np.abs(along).argmax(axis=2)[..., None]
    votes = (k + 9 * (np.take_along_axis(along, k, 2) < 0) == np.arange(18)) * np.hypot(gx, gy)

    def tent(pixels, cells):
        return np.maximum(0, 1 - abs((pixels[:, None] + 0.5) / size - 0.5 - np.arange(cells)))

    signed = np.einsum("yi,xj,yxk->ijk", tent(y, rows), tent(x, columns), votes, optimize=True)
    unsigned = signed[..., :9] + signed[..., 9:]
    blocks = sliding_window_view((unsigned**2).sum(axis=2), (2, 2)).sum(axis=(2, 3))
    n = (blocks + 1e-4) ** -0.5
    norms = np.array([n[1:, 1:], n[:-1, 1:], n[1:, :-1], n[:-1, :-1]])[..., None]
    signed, unsigned = (np.minimum(h[1:-1, 1:-1] * norms, 0.2) for h in (signed, unsigned))
    texture = 0.2357 * signed.sum(axis=3).transpose(1, 2, 0)
    return np.dstack([signed.sum(axis=0) / 2, unsigned.sum(axis=0) / 2, texture])


def shrink(image, scale):
    """The original's area averaging."""

    def shares(old):
        new = int(scale * old + 0.5)
        edges, pixels = np.arange(new + 1)[:, None] * old / new, np.arange(old)
        overlap = np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)
        return np.where(overlap > 0.001, overlap, 0) * new / old

    return np.einsum("iy,jx,yxc->ijc", *map(shares, image.shape[:2]), image, optimize=True)


def mirror(cells):
    """(..., columns, 31) cells, turned left to right."""
    return cells[..., ::-1, MIRRORED]


def windows_of(canvas, grid):
    """The 12 × 12 entries of ``grid`` under each of the canvas's windows, channels last."""
    rows, columns = np.divmod(canvas.windows, grid.shape[1])
    pieces = sliding_window_view(grid, (12, 12), axis=(0, 1))[rows, columns]
    return np.moveaxis(pieces, (-2, -1), (1, 2))


def scores(canvas, templates, cells=None):
    """The (windows, templates) scores; ``cells`` are features to use in place of the canvas's."""
    cells = canvas.cells[..., :31] * STEP if cells is None else cells
    if templates.weights.shape[3] == 62:
        cells = np.dstack([cells, cells**2])
    flat = templates.weights.reshape(len(templates), -1).astype(float)
    return windows_of(canvas, cells).reshape(-1, flat.shape[1]) @ flat.T + templates.biases


def assert_best_windows(canvas, listed, expected, keep, tolerance, floor=-1):
    """Each template lists its ``keep`` best windows above ``floor``, up to near ties."""
    templates, windows, found = listed
    assert np.isin(windows, canvas.windows).all()
    rows = np.searchsorted(canvas.windows, windows)
    np.testing.assert_allclose(found, expected[rows, templates], rtol=0, atol=tolerance)
    assert (found > floor).all()
    for template, column in enumerate(expected.T):
        mine = templates == template
        assert len(set(rows[mine])) == mine.sum() <= keep
        bar = found[mine].min() if mine.sum() == keep else floor
        assert np.delete(column, rows[mine]).max(initial=-np.inf) <= bar + tolerance


def area(box):
    return (box[2] - box[0]) * (box[3] - box[1])


def shared_area(a, b):
    across, down = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    return max(across, 0) * max(down, 0)


def iou(a, b):
    return shared_area(a, b) / (area(a) + area(b) - shared_area(a, b))


def nms(boxes, scores, threshold, overlap=lambda box, better: shared_area(box, better) / area(box)):
    """Greedy suppression; by default with the original's measure."""
    kept = []
    for i in sorted(range(len(boxes)), key=lambda i: -scores[i]):
        if all(overlap(boxes[i], boxes[k]) <= threshold for k in kept):
            kept.append(i)
    return kept


def contexts(templates, scores, boxes, size):
    """Row j is f_j: each template's best score + 1 among its hits that agree with j."""
    f, boxes = np.zeros((len(boxes), size)), np.asarray(boxes).tolist()
    for j, box in enumerate(boxes):
        for template, score, other in zip(templates, scores, boxes, strict=True):
            if iou(box, other) >= 0.5:
                f[j, template] = max(f[j, template], float(score) + 1)
    return f


def cooccurrence(images, size):
    """M[e, e_j] as the original indexes it, from (templates, scores, boxes, overlaps) of images."""
    matrix = np.zeros((size, size))
    for templates, scores, boxes, overlaps in images:
        rows = contexts(templates, scores, boxes, size)
        for own, f, overlap in zip(templates, rows, overlaps, strict=True):
            if overlap >= 0.5:
                matrix[f > 0, own] += overlap / np.count_nonzero(f)
    return matrix


def rescored(matrix, templates, scores, boxes):
    """Σ_e (1 + M[e, e_j]) f_j[e] for each j."""
    return ((1 + matrix[:, templates].T) * contexts(templates, scores, boxes, len(matrix))).sum(1)
