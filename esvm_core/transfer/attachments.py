"""What an exemplar can hand to its detections, and how each kind makes the journey."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from esvm_core.errors import InputError

_SIDE = re.compile(
    r"(?<![A-Za-z])(left|right)(?![a-z])|(Left|Right)(?![a-z])|(?<![A-Z])(LEFT|RIGHT)(?![A-Z])"
)
_OPPOSITE = {
    case(side): case(other)
    for side, other in [("left", "right"), ("right", "left")]
    for case in (str.lower, str.title, str.upper)
}


def swap_sides(text: str) -> str:
    """Exchange the words left and right: ``left_eye`` and ``topLeft`` change, ``upright`` not."""
    return _SIDE.sub(lambda word: _OPPOSITE[word[0]], text)


@dataclass(frozen=True)
class Alignment:
    """The map that takes an exemplar's box onto a detection's box, perhaps through a mirror."""

    source: ArrayLike
    target: ArrayLike
    mirrored: bool = False

    @property
    def scale(self) -> np.ndarray:
        """How much widths and heights grow."""
        source, target = np.asarray(self.source), np.asarray(self.target)
        return (target[2:] - target[:2]) / (source[2:] - source[:2])

    def __call__(self, xy: np.ndarray) -> np.ndarray:
        """Move (..., 2) points from the exemplar's image into the detection's."""
        source, target = np.asarray(self.source), np.asarray(self.target)
        moved = target[:2] + (xy - source[:2]) * self.scale
        if self.mirrored:
            moved[..., 0] = target[0] + target[2] - moved[..., 0]
        return moved


class Attachment:
    """Anything that a detection inherits from its exemplar."""

    def carried(self, alignment: Alignment) -> Self:
        """This attachment as it applies to the detection."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Mask(Attachment):
    """Which pixels belong to the object.

    Attributes
    ----------
    pixels : (rows, columns) bool array
        Covers exactly the object's box, at any resolution.
    """

    pixels: np.ndarray

    def __post_init__(self) -> None:
        pixels = _picture(self.pixels, "a mask")
        if pixels.dtype != bool and len(np.unique(pixels[pixels != 0])) > 1:
            raise InputError("a mask holds 0 and one other value; threshold it, or use a LabelMap")
        _set(self, pixels=pixels.astype(bool, copy=False))

    def carried(self, alignment: Alignment) -> Self:
        return replace(self, pixels=self.pixels[:, ::-1]) if alignment.mirrored else self


@dataclass(frozen=True, eq=False)
class LabelMap(Attachment):
    """Which part of the object each pixel shows.

    Attributes
    ----------
    pixels : (rows, columns) uint8 array
        Indices into ``names``. Covers exactly the object's box, at any resolution.
    names : tuple of str
        ``names[0]`` is the background. A mirror relabels ``left`` pixels as ``right``.
    """

    pixels: np.ndarray
    names: tuple[str, ...]

    def __post_init__(self) -> None:
        names = _names(self.names, "a label map")
        pixels = _indices(_picture(self.pixels, "a label map"), min(len(names), 256), "names")
        _set(self, pixels=pixels.astype(np.uint8, copy=False), names=names)

    def carried(self, alignment: Alignment) -> Self:
        if not alignment.mirrored:
            return self
        names, opposite = _mirror_names(self.names)
        return replace(self, pixels=opposite.astype(np.uint8)[self.pixels[:, ::-1]], names=names)


@dataclass(frozen=True, eq=False)
class Boxes(Attachment):
    """Related objects, such as a rider.

    Attributes
    ----------
    xyxy : (n, 4) array
        In image coordinates. No rows means that there is no such object.
    """

    xyxy: np.ndarray

    def __post_init__(self) -> None:
        xyxy = _rows(self.xyxy, 4, "boxes")
        if (xyxy[:, 2:] < xyxy[:, :2]).any():
            raise InputError("boxes must be (x1, y1, x2, y2) with x1 <= x2 and y1 <= y2")
        _set(self, xyxy=xyxy)

    def carried(self, alignment: Alignment) -> Self:
        corners = alignment(self.xyxy.reshape(-1, 2, 2))
        return replace(self, xyxy=np.sort(corners, axis=1).reshape(-1, 4))


@dataclass(frozen=True, eq=False)
class Points(Attachment):
    """Landmarks.

    Attributes
    ----------
    xy : (n, 2) array
        In image coordinates; the centre of the first pixel is (0.5, 0.5).
    names : tuple of str, optional
        One for each point. Under a mirror, ``left eye`` and ``right eye`` exchange rows.
    """

    xy: np.ndarray
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _set(self, xy=_rows(self.xy, 2, "points"), names=_names(self.names, "points"))
        if len(self.names) not in (0, len(self.xy)):
            raise InputError(f"{len(self.xy)} points cannot have {len(self.names)} names")

    def carried(self, alignment: Alignment) -> Self:
        if not (alignment.mirrored and self.names):
            return replace(self, xy=alignment(self.xy))
        names, opposite = _mirror_names(self.names)
        return replace(self, xy=alignment(self.xy[opposite]), names=names)


@dataclass(frozen=True, eq=False)
class Mesh(Attachment):
    """A 3D model, posed as the camera sees it.

    Attributes
    ----------
    vertices : (n, 3) array
        Image x, image y, and depth, which grows away from the camera.
    triangles : (m, 3) int array
        Indices into ``vertices``.
    """

    vertices: np.ndarray
    triangles: np.ndarray

    def __post_init__(self) -> None:
        vertices = _rows(self.vertices, 3, "vertices")
        triangles = _indices(_rows(self.triangles, 3, "triangles"), len(vertices), "vertices")
        _set(self, vertices=vertices, triangles=triangles.astype(np.int32))

    def carried(self, alignment: Alignment) -> Self:
        depth = self.vertices[:, 2] * np.sqrt(alignment.scale.prod())
        vertices = np.column_stack([alignment(self.vertices[:, :2]), depth])
        # A mirror turns every triangle inside out; reversing its corners turns it back.
        triangles = self.triangles[:, ::-1] if alignment.mirrored else self.triangles
        return replace(self, vertices=vertices, triangles=triangles)


@dataclass(frozen=True)
class Tag(Attachment):
    """A word or a number. A mirror exchanges the words left and right."""

    value: str | int | float | bool

    def __post_init__(self) -> None:
        if isinstance(self.value, np.generic):
            _set(self, value=self.value.item())
        if not isinstance(self.value, str | int | float):
            raise InputError(f"a tag holds text or a number, not {type(self.value).__name__}")

    def carried(self, alignment: Alignment) -> Self:
        if alignment.mirrored and isinstance(self.value, str):
            return replace(self, value=swap_sides(self.value))
        return self


@dataclass(frozen=True)
class Angle(Attachment):
    """A heading in degrees, with 0 along the line of sight, so that a mirror negates it."""

    degrees: float

    def __post_init__(self) -> None:
        _set(self, degrees=float(_rows([[self.degrees]], 1, "an angle")[0, 0]))

    def carried(self, alignment: Alignment) -> Self:
        return replace(self, degrees=-self.degrees) if alignment.mirrored else self


def _mirror_names(names: tuple[str, ...]) -> tuple[tuple[str, ...], np.ndarray]:
    """The names after a mirror, and each one's opposite. Pairs keep their places in the list."""
    place = {name: index for index, name in enumerate(names)}
    opposite = [place.get(swap_sides(name), index) for index, name in enumerate(names)]
    return tuple(swap_sides(names[index]) for index in opposite), np.array(opposite)


def _set(attachment: Attachment, **fields: object) -> None:
    """Store tidied fields, which a frozen dataclass does not allow by assignment."""
    vars(attachment).update(fields)


def _numbers(values: ArrayLike, what: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{what} must have rows of equal length") from None
    if array.dtype.kind not in "buif" or not np.isfinite(array).all():
        raise InputError(f"{what} must hold finite numbers")
    return array


def _picture(values: ArrayLike, what: str) -> np.ndarray:
    array = _numbers(values, what)
    if array.ndim != 2 or not array.size:
        raise InputError(f"{what} must have shape (rows, columns), not {array.shape}")
    return array


def _rows(values: ArrayLike, columns: int, what: str) -> np.ndarray:
    array = _numbers(values, what)
    if array.size and (array.ndim > 2 or array.shape[-1:] != (columns,)):
        raise InputError(f"{what} must have shape (n, {columns}), not {array.shape}")
    return array.astype(float).reshape(-1, columns)


def _indices(array: np.ndarray, count: int, what: str) -> np.ndarray:
    fractional = array.dtype.kind == "f" and (array % 1).any()
    if array.size and (fractional or array.min() < 0 or array.max() >= count):
        raise InputError(f"indices into {count} {what} must be whole numbers from 0 to {count - 1}")
    return array


def _names(names: tuple[str, ...], what: str) -> tuple[str, ...]:
    texts = np.ndim(names) == 1 and all(isinstance(name, str) for name in names)
    if not texts or len(set(names)) < len(names):
        raise InputError(f"the names of {what} must be a sequence of distinct strings")
    return tuple(map(str, names))
