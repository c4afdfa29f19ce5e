"""Light a scene, project it and rasterise it at twice the final resolution."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from random import Random

import numpy as np

from esvm_core.data.scenes.models import CARD, Model
from esvm_core.data.scenes.raster import SKY_SIZE, STYLE, develop, rasterise
from esvm_core.data.scenes.street import HEIGHT, WIDTH, Scene
from esvm_core.data.scenes.textures import Panel


@dataclass(frozen=True)
class View:
    """A picture, and what lies at each of the 2 x 2 points that make one of its pixels."""

    image: np.ndarray
    #: The labelled models (owners 1, 2, ...), each with (n, 3, 3) triangles of x, y and depth.
    objects: dict[Model, np.ndarray]
    owners: np.ndarray
    faces: np.ndarray
    outlines: np.ndarray


@lru_cache(8)
def _sky(backdrop: Panel) -> np.ndarray:
    """What glossy surfaces reflect: the backdrop, blurred."""
    blurred = backdrop.image.resize((64, 48)).resize((SKY_SIZE, SKY_SIZE))
    return np.frombuffer(blurred.tobytes(), "<u4").reshape(SKY_SIZE, SKY_SIZE)


@cache
def _grain() -> np.ndarray:
    return np.random.RandomState(0).normal(0, 1.4, (8 * HEIGHT, WIDTH)).round().astype(np.int8)


def _backdrop(scene: Scene, rng: Random) -> Model:
    """The photograph, far away and tall enough to fill the sky."""
    model, distance = Model(casts_shadow=False), 120
    height = distance * scene.horizon / scene.focal_length + scene.eye_height + 9
    zoom, shift = rng.uniform(1.01, 1.3), rng.random()
    repeats = 200 / (height * zoom * scene.backdrop.width)
    uv = (repeats, 0, 0, shift, 0, 1 / zoom, 0, rng.uniform(0, 1 - 1 / zoom))
    frame = (200, 0, 0, 0, 0, height, 0, 0, 0, -100, distance, -0.5)
    model.add(CARD, frame, panel=scene.backdrop, uv=uv)
    return model


def _place(models: list[Model], numbers: np.ndarray, part: np.ndarray) -> np.ndarray:
    """Every triangle's corners (n, 3, 5): in the world (x, y, z) and in its panel (u, v)."""
    places = [(m.x, m.y, m.heading, m.lean, m.stretch) for m in models]
    x, y, heading, lean, stretch = np.repeat(places, [len(m.shapes) for m in models], axis=0).T
    frames = numbers[:, :12].reshape(-1, 4, 3)
    z = frames[..., 2] * stretch[:, None]
    plan = frames[..., 0] + 1j * (frames[..., 1] + lean[:, None] * z)
    plan *= np.exp(1j * heading)[:, None]
    plan[:, 3] += x + 1j * y
    u, v = numbers[:, 12:16], numbers[:, 16:20]
    matrices = np.dstack([plan.real, plan.imag, z, u, v]).take(part, axis=0)
    return np.concatenate([s for m in models for s in m.shapes]) @ matrices[:, :3] + matrices[:, 3:]


def _normals(world: np.ndarray, eye_height: float) -> np.ndarray:
    """Each triangle's unit normal, on the side that the camera sees."""
    normals = np.cross(world[:, 1, :3] - world[:, 0, :3], world[:, 2, :3] - world[:, 0, :3])
    facing = np.einsum("ij,ij->i", normals, (0, 0, eye_height) - world[:, 0, :3])
    lengths = np.sqrt(np.einsum("ij,ij->i", normals, normals)) + 1e-12
    return normals / np.copysign(lengths, facing)[:, None]


def _atlas(panels: list[Panel | None]) -> tuple[np.ndarray, np.ndarray]:
    """All texels in one array, and each panel's start, rows and columns. None is plain white."""
    texels, start = [np.array([0xFFFFFFFF], "<u4")], 1
    runs: dict[Panel | None, tuple[int, int, int]] = {None: (0, 1, 1)}
    for panel in filter(None, dict.fromkeys(panels)):
        runs[panel] = (start, panel.image.height, panel.image.width)
        texels.append(panel.texels)
        start += len(panel.texels)
    return np.concatenate(texels), np.array([runs[panel] for panel in panels]).T


def _project(world: np.ndarray, scene: Scene) -> None:
    """Replace (x, y, z) by the rasteriser's homogeneous coordinates."""
    right, depth, down = world[..., 0], world[..., 1].copy(), scene.eye_height - world[..., 2]
    cos, sin = math.cos(scene.roll), math.sin(scene.roll)
    right, down = cos * right - sin * down, sin * right + cos * down
    world[..., 0] = 2 * scene.focal_length * right + (WIDTH - 0.5) * depth
    world[..., 1] = 2 * scene.focal_length * down + (2 * scene.horizon - 0.5) * depth
    world[..., 2] = depth


def photograph(scene: Scene, rng: Random) -> View:
    """Render a scene."""
    models = [m for model in scene.models for m in (model, model.rider) if m]
    models.append(_backdrop(scene, rng))
    labelled = {model: k for k, model in enumerate((m for m in models if m.label), 1)}
    numbers = np.concatenate([model.numbers for model in models]).reshape(-1, 24)
    part = np.repeat(np.arange(len(numbers)), [len(s) for m in models for s in m.shapes])
    world, parts = _place(models, numbers, part), [len(model.shapes) for model in models]

    styles = np.zeros(len(numbers), STYLE)
    texels, runs = _atlas([panel for model in models for panel in model.panels])
    styles["start"], styles["rows"], styles["columns"] = runs
    styles["owner"] = np.repeat([labelled.get(model, 0) for model in models], parts)
    styles["face"] = numbers[:, 23]
    casting = np.flatnonzero(np.repeat([model.casts_shadow for model in models], parts)[part])
    styles = styles.take(np.concatenate([part, part[casting]]))
    solid, shadow = styles[: len(part)], styles[len(part) :]

    normals, skylight = _normals(world, scene.eye_height), np.array(scene.skylight)
    light = np.outer(np.maximum(normals @ scene.sun, 0), scene.sunlight)
    light += np.outer(0.95 + 0.1 * normals[:, 2], skylight)
    light[-len(CARD) :] = 1  # the backdrop brings its own
    solid["tint"] = light * numbers[part, 20:23]
    solid["shift"] = rng.randrange(SKY_SIZE) + 1000.5 + 60 * (normals @ (1, 0, 1)).round(1)

    # A shadow is its triangle slid along the sun's rays to the ground.
    shadows = world[casting]
    shadows[..., :3] -= shadows[..., 2:3] * np.divide(scene.sun, scene.sun[2])
    shadow["shadow"], shadow["owner"], shadow["face"] = True, 0, 0
    shadow["tint"] = 190 * skylight / (skylight + scene.sunlight)

    corners = np.concatenate([world, shadows])
    _project(corners, scene)
    buffers = tuple(np.zeros((2 * HEIGHT, 2 * WIDTH), t) for t in ("u4", "f4", "u1", "u1", "u4"))
    rasterise(corners, styles, texels, _sky(scene.backdrop), buffers)
    image = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    grain = scene.grain * _grain()[rng.randrange(7 * HEIGHT) :][:HEIGHT]
    develop(buffers[0], grain, image.reshape(HEIGHT, -1))

    objects = {}
    for model, owner in labelled.items():
        own = objects[model] = corners[styles["owner"] == owner, :, :3]
        own[..., :2] = (own[..., :2] / own[..., 2:] + 0.5) / 2
    return View(image, objects, *buffers[2:])
