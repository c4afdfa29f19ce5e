"""A z-buffer rasteriser for textured triangles."""

import numba
import numpy as np

#: What a triangle is drawn with. Its texture is a run of ``rows * columns`` texels from ``start``.
STYLE = np.dtype(
    [("tint", "f4", 3), ("start", "i4"), ("rows", "i4"), ("columns", "i4")]
    + [("shift", "i4"), ("owner", "u1"), ("face", "u1"), ("shadow", "?")],
    align=True,
)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def rasterise(corners, styles, texels, sky, colour, nearness, owners, faces, outlines):
    """Draw triangles into the last five arguments, which all have one entry per pixel.

    ``corners`` is (n, 3, 5): ``x * depth``, ``y * depth``, ``depth`` and the texture position. In
    these homogeneous coordinates a triangle may reach behind the camera without being clipped
    (Olano and Greer, 1997). A texel's fourth byte is 0 for a hole, and otherwise says how matt it
    is: the rest reflects ``sky``. Bit k of ``outlines`` is set where owner k lies, seen or not.
    """
    height, width = nearness.shape
    edges, planes = np.empty((3, 3)), np.empty((3, 3))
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
        start, rows, columns, shadow = style.start, style.rows, style.columns, style.shadow
        owner, face, bit = style.owner, style.face, 1 << style.owner
        red, green, blue = style.tint[0], style.tint[1], style.tint[2]
        dw, du, dv = planes[0, 0], planes[1, 0], planes[2, 0]
        for y in range(int(np.ceil(top)), int(np.floor(bottom)) + 1):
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
            w0, u0 = planes[0, 1] * y + planes[0, 2], planes[1, 1] * y + planes[1, 2]
            v0, mirror = planes[2, 1] * y + planes[2, 2], sky[(style.shift - y) % len(sky)]
            for x in range(np.uint64(np.ceil(left)), np.uint64(right + 1)):
                near = w0 + dw * x
                hidden = near <= nearness[y, x] * 1.0001
                if hidden and not owner:
                    continue
                texel = start
                if columns > 1:
                    u, v = (u0 + du * x) / near, (v0 + dv * x) / near
                    row = min(int((v - np.floor(v)) * rows), rows - 1)
                    texel += row * columns + min(int((u - np.floor(u)) * columns), columns - 1)
                r, g, b, matt = _channels(texels[np.uint64(texel)])
                if not matt:
                    continue
                if owner:
                    outlines[y, x] |= bit
                if hidden:
                    continue
                if shadow:  # tints what is already there
                    r, g, b, _ = _channels(colour[y, x])
                r, g, b = r * red, g * green, b * blue
                if matt < 255 and not shadow:
                    gloss = np.float32(1 - matt / 255)
                    sky_r, sky_g, sky_b, _ = _channels(mirror[(x + style.shift) & 511])
                    r, g, b = r + gloss * sky_r, g + gloss * sky_g, b + gloss * sky_b
                colour[y, x] = min(int(r), 255) | min(int(g), 255) << 8 | min(int(b), 255) << 16
                nearness[y, x], owners[y, x], faces[y, x] = near, owner, face


@numba.njit(cache=True, nogil=True)
def _channels(rgba):
    single = np.float32
    return single(rgba & 255), single(rgba >> 8 & 255), single(rgba >> 16 & 255), rgba >> 24


@numba.njit(cache=True, nogil=True)
def develop(colour, grain, image):
    """Average each 2 x 2 block of ``colour`` into one RGB pixel of ``image``, and add grain."""
    for y in range(image.shape[0]):
        upper, lower = colour[2 * y], colour[2 * y + 1]
        for x in range(image.shape[1]):
            for c in range(3):
                total = (upper[2 * x] >> 8 * c & 255) + (upper[2 * x + 1] >> 8 * c & 255)
                total += (lower[2 * x] >> 8 * c & 255) + (lower[2 * x + 1] >> 8 * c & 255)
                image[y, x, c] = min(max(total // 4 + grain[y, x], 0), 255)
