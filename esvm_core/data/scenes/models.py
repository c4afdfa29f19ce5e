"""3D models as lists of simple parts. In a model x is forwards, y left and z up, in metres."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from esvm_core.data.scenes.textures import WHITE, Colour, Panel

Point = tuple[float, float, float]
FACES = ("background", "left", "front", "right", "back", "top")
LEFT, FRONT, RIGHT, BACK, TOP = range(1, 6)


@cache
def _strips(rings: int, points: int) -> np.ndarray:
    """Point numbers (points, triangles, 3) of the strips that join a stack of closed rings."""
    here = np.arange(rings * points).reshape(rings, points).T
    beside = np.roll(here, -1, axis=0)
    a, b, c, d = here[:, :-1], beside[:, :-1], beside[:, 1:], here[:, 1:]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(points, -1, 3)


def _lathe(sides: int, *profile: tuple[float, float]) -> np.ndarray:
    """The (n, 3, 3) triangles that a profile of (radius, z) sweeps round the z axis."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    points = np.array([(r * np.cos(a), r * np.sin(a), z) for r, z in profile for a in angles])
    triangles = points.round(9)[_strips(len(profile), sides).reshape(-1, 3)]
    return triangles[(triangles != np.roll(triangles, 1, axis=1)).any(axis=2).all(axis=1)]


CARD = np.array([[(0, 0, 0), (1, 0, 0), (1, 1, 0)], [(0, 0, 0), (1, 1, 0), (0, 1, 0)]], float)
CUBE = _lathe(4, (0, -1), (2**0.5, -1), (2**0.5, 1), (0, 1))
BALL = _lathe(8, (0, -1), (0.7, -0.75), (1, -0.25), (1, 0.25), (0.7, 0.75), (0, 1))
TUBE, TREAD, DISC = (
    _lathe(5, (1, 0), (1, 1)),
    _lathe(16, (1, -1), (1, 1)),
    _lathe(16, (0, 0), (1, 0)),
)
_UNMOVED = (1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0)
_CORNERS = np.radians([0, 45, 90, 90, 135, 180, 180, 225, 270, 270, 315, 360])
_ROUND = np.stack([np.cos(_CORNERS), np.sin(_CORNERS)], axis=1)
_LID = np.array([(0, i, i + 1) for i in range(1, 11)])
_WALLS = {FRONT: [10, 11, 0], LEFT: [1, 2, 3], BACK: [4, 5, 6], RIGHT: [7, 8, 9]}


@dataclass(eq=False)
class Model:
    """Parts, and the place ``(x, y)`` and heading (radians) at which they stand in the scene."""

    label: str = ""
    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0
    #: Sideways shear (metres per metre of height) and vertical stretch.
    lean: float = 0.0
    stretch: float = 1.0
    rider: Model | None = None
    casts_shadow: bool = True
    shapes: list[np.ndarray] = field(default_factory=list)
    panels: list[Panel | None] = field(default_factory=list)
    #: 24 a part: where its x, y, z axes and origin go, then its u and v, its colour and its face.
    numbers: list[float] = field(default_factory=list)

    def add(
        self,
        shape: np.ndarray,
        frame: tuple[float, ...],
        colour: Colour = WHITE,
        panel: Panel | None = None,
        uv: tuple[float, ...] = (0,) * 8,
        face: int = 0,
    ) -> None:
        """Add a part. ``uv`` is two rows that take the shape's (x, y, z, 1) into the panel."""
        self.shapes.append(shape)
        self.panels.append(panel)
        self.numbers += (*frame, *uv, *colour[:3], face or (LEFT if frame[10] > 0 else RIGHT))

    def solid(
        self, shape: np.ndarray, at: Point, radii: Point, colour: Colour, tilt: float = 0
    ) -> None:
        """A stretched ``CUBE`` or ``BALL``, its nose raised by ``tilt`` radians."""
        (x, y, z), c, s = radii, math.cos(tilt), math.sin(tilt)
        self.add(shape, (x * c, 0, x * s, 0, y, 0, -z * s, 0, z * c, *at), colour)

    def rods(self, radius: float, colour: Colour, *joints: Point) -> None:
        """Tubes from each joint to the next."""
        for a, b in zip(joints, joints[1:], strict=False):
            x, y, z = b[0] - a[0], b[1] - a[1], b[2] - a[2]
            turn, rise = math.atan2(y, x), math.atan2(z, math.hypot(x, y))
            c, s = radius * math.cos(turn), radius * math.sin(turn)
            up = (-c * math.sin(rise), -s * math.sin(rise), radius * math.cos(rise))
            self.add(TUBE, (-s, c, 0, *up, x, y, z, *a), colour)

    def card(
        self, at: Point, across: Point, up: Point, panel: Panel | None, colour: Colour = WHITE
    ) -> None:
        """A rectangle from the corner ``at``, over which the panel repeats."""
        u, v = (panel.width, panel.height) if panel else (1, 1)
        uv = (math.hypot(*across) / u, 0, 0, 0, 0, math.hypot(*up) / v, 0, 0)
        self.add(CARD, (*across, *up, 0, 0, 0, *at), colour, panel, uv)

    def disc(self, at: Point, radius: float, panel: Panel) -> None:
        """An upright disc, parallel to the x axis, that shows the whole panel."""
        frame = (radius, 0, 0, 0, 0, radius, 0, 0, 0, *at)
        self.add(DISC, frame, WHITE, panel, (0.5, 0, 0, 0.5, 0, 0.5, 0, 0.5))

    def shell(
        self, rings: list[tuple], corner: float, side: Panel, front: Panel, back: Panel, top: Colour
    ) -> None:
        """A body through level rounded rectangles (z, rear x, front x, half width), lowest first.

        The side panel starts at x = 0; the front and back panels are centred on y = 0.
        """
        centres = [
            [(x, y, z) for x, y in ((b, w), (a, w), (a, -w), (b, -w))]
            for z, a, b, w in ((z, a + corner, b - corner, w - corner) for z, a, b, w in rings)
        ]
        points = np.array(centres).repeat(3, axis=1)
        points[..., :2] += corner * _ROUND
        strips = points.reshape(-1, 3)[_strips(len(rings), 12)]
        for face, panel in ((LEFT, side), (RIGHT, side), (FRONT, front), (BACK, back)):
            u = (
                (1 / panel.width, 0, 0, 0)
                if face in (LEFT, RIGHT)
                else (0, 1 / panel.width, 0, 0.5)
            )
            wall = strips[_WALLS[face] if corner else _WALLS[face][1]].reshape(-1, 3, 3)
            self.add(wall, _UNMOVED, WHITE, panel, (*u, 0, 0, 1 / panel.height, 0), face)
        self.add(points[-1][_LID], _UNMOVED, top, face=TOP)
