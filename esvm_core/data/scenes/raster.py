"""A z-buffer rasteriser for textured triangles."""

import numba
import numpy as np
from numpy import float32, ndarray, uint32

#: What a triangle is drawn with. Its texture is ``rows * columns`` texels from ``start``; its tint
#: is in 256ths; ``shift`` moves what it reflects; a shadow tints what is already in the picture.
STYLE = np.dtype(
    [("tint", "u4", 3), ("start", "u4"), ("rows", "u4"), ("columns", "u4"), ("shift", "u4")]
    + [("owner", "u1"), ("face", "u1"), ("shadow", "u2")]
)
SKY_SIZE = 256


@numba.njit(cache=True, nogil=True, error_model="numpy")
def rasterise(
    corners: ndarray, styles: ndarray, texels: ndarray, sky: ndarray, buffers: tuple[ndarray, ...]
) -> None:
    """Draw triangles into buffers of colour, 1 / depth, owner, face and outline.

    ``corners`` is (n, 3, 5): ``x * depth``, ``y * depth``, ``depth`` and the texture position. In
    these homogeneous coordinates a triangle may reach behind the camera without being clipped
    (Olano and Greer, 1997). A texel's fourth byte is 0 for a hole, and otherwise says how matt it
    is: the rest reflects ``sky``. Bit k of the outline is set where owner k lies, seen or not.
    """
    colour, nearness, owners, faces, outlines = buffers
    height, width = nearness.shape
    edges, planes = np.empty((3, 3)), np.empty((3, 3), float32)
    found, nears = np.empty(width, uint32), np.empty(width, float32)
    for t in range(len(corners)):
        p, style = corners[t], styles[t]
        # Invert the matrix of corners: row i gives corner i's weight over depth at (x, y, 1).
        for i in range(3):
            for j in range(3):
                a, b, m, n = (i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3
                edges[i, j] = p[a, m] * p[b, n] - p[a, n] * p[b, m]
        volume = p[0, 0] * edges[0, 0] + p[0, 1] * edges[0, 1] + p[0, 2] * edges[0, 2]
        if abs(volume) < 1e-6 or max(p[0, 2], p[1, 2], p[2, 2]) <= 0:
            continue
        for j in range(3):  # 1, u and v, each over depth, are linear across the picture
            e0, e1, e2 = edges[0, j] / volume, edges[1, j] / volume, edges[2, j] / volume
            edges[0, j], edges[1, j], edges[2, j], planes[0, j] = e0, e1, e2, e0 + e1 + e2
            for k in range(1, 3):
                planes[k, j] = e0 * p[0, k + 2] + e1 * p[1, k + 2] + e2 * p[2, k + 2]
        top, bottom = 0.0, height - 1.0
        if min(p[0, 2], p[1, 2], p[2, 2]) > 0:
            y0, y1, y2 = p[0, 1] / p[0, 2], p[1, 1] / p[1, 2], p[2, 1] / p[2, 2]
            top, bottom = max(top, min(y0, y1, y2)), min(bottom, max(y0, y1, y2))
        start, rows, columns, shift = style.start, style.rows, style.columns, style.shift
        owner, face, shadow = style.owner, style.face, style.shadow
        red, green, blue = style.tint[0], style.tint[1], style.tint[2]
        dw, du, dv = planes[0, 0], planes[1, 0], planes[2, 0]
        for y in range(uint32(np.ceil(top)), uint32(max(bottom + 1, 0))):
            left, right = 0.0, width - 1.0
            for i in range(3):  # the span in which all three weights are positive
                slope, rest = edges[i, 0], edges[i, 1] * y + edges[i, 2]
                if slope > 0:
                    left = max(left, -rest / slope - 1e-6)
                elif slope < 0:
                    right = min(right, -rest / slope)
                elif rest < 0:
                    right = -1.0
            if left > right:
                continue
            first, last, level = uint32(np.ceil(left)), uint32(right + 1), float32(y)
            w0, u0 = planes[0, 1] * level + planes[0, 2], planes[1, 1] * level + planes[1, 2]
            v0 = planes[2, 1] * level + planes[2, 2]
            for x in range(first, last):  # free of branches, so that it is vectorised
                near = nears[x] = w0 + dw * float32(x)
                u, v = (u0 + du * float32(x)) / near, (v0 + dv * float32(x)) / near
                found[x] = start + _wrap(v, rows) * columns + _wrap(u, columns)
            for x in range(first, last):
                hidden = nears[x] <= nearness[y, x] * float32(1.0001)
                if hidden and not owner:
                    continue
                texel = texels[found[x]]
                gloss = 255 - (texel >> 24)
                if gloss == 255:
                    continue
                if owner:
                    outlines[y, x] |= 1 << owner
                if hidden:
                    continue
                if shadow:
                    texel, gloss = colour[y, x], 0
                r, g, b = (
                    (texel & 255) * red,
                    (texel >> 8 & 255) * green,
                    (texel >> 16 & 255) * blue,
                )
                if gloss:
                    seen = sky[(shift - y) % SKY_SIZE, (shift + x // 2) % SKY_SIZE]
                    r, g = r + (seen & 255) * gloss, g + (seen >> 8 & 255) * gloss
                    b += (seen >> 16 & 255) * gloss
                colour[y, x] = min(r >> 8, 255) | min(g >> 8, 255) << 8 | min(b >> 8, 255) << 16
                nearness[y, x], owners[y, x], faces[y, x] = nears[x], owner, face


@numba.njit(cache=True, nogil=True)
def _wrap(position: float, size: int) -> uint32:
    """The texel at a position in a texture that repeats from 0 to 1."""
    texel = (position - np.floor(position)) * float32(size)
    return uint32(min(uint32(np.int32(texel)), uint32(size - 1)))


@numba.njit(cache=True, nogil=True)
def develop(colour: ndarray, grain: ndarray, image: ndarray) -> None:
    """Average each 2 x 2 block of ``colour`` into one RGB pixel of ``image``, and add grain."""
    for y in range(image.shape[0]):
        upper, lower = colour[2 * y], colour[2 * y + 1]
        for x in range(len(upper) // 2):
            for c in range(3):
                total = (upper[2 * x] >> 8 * c & 255) + (upper[2 * x + 1] >> 8 * c & 255)
                total += (lower[2 * x] >> 8 * c & 255) + (lower[2 * x + 1] >> 8 * c & 255)
                image[y, 3 * x + c] = min(max(total // 4 + grain[y, x], 0), 255)
