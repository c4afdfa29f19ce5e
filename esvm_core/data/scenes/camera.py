"""Light a scene, project it and rasterise it at twice the final resolution."""

from dataclasses import dataclass
from functools import cache, lru_cache
from random import Random

import numpy as np

from esvm_core.data.scenes.models import CARD, Model
from esvm_core.data.scenes.raster import STYLE, develop, rasterise
from esvm_core.data.scenes.street import HEIGHT, WIDTH, Scene
from esvm_core.data.scenes.textures import Panel


@dataclass(frozen=True)
class View:
    """A picture, and what lies at each of the 2 x 2 points that make one of its pixels."""

    image: np.ndarray
    #: The labelled models, each with its (n, 3, 3) triangles as x, y and depth. Owners count from 1.
    objects: dict[Model, np.ndarray]
    owners: np.ndarray
    faces: np.ndarray
    outlines: np.ndarray


def _texels(panel: Panel) -> np.ndarray:
    return np.frombuffer(panel.image.tobytes(), "<u4")


@lru_cache(4)
def _sky(backdrop: Panel) -> np.ndarray:
    """What glossy surfaces reflect: 512 columns, as the rasteriser expects."""
    return (
        np.asarray(backdrop.image.resize((128, 50)).resize((512, 200))).view("<u4")[..., 0].copy()
    )


@cache
def _grain() -> np.ndarray:
    return np.random.RandomState(0).normal(0, 1.6, (8 * HEIGHT, WIDTH)).round().astype(np.int8)


def _backdrop(scene: Scene, rng: Random) -> Model:
    """The photograph, far away and tall enough to fill the sky."""
    model, distance = Model(casts_shadow=False), 120
    height = distance * scene.horizon / scene.focal_length + scene.eye_height + 1
    zoom, shift = rng.uniform(1.05, 1.5), rng.random()
    repeats = 200 / (height * zoom * scene.backdrop.width)
    uv = (repeats, 0, 0, shift, 0, 1 / zoom, 0, rng.uniform(0, 1 - 1 / zoom))
    frame = (200, 0, 0, 0, 0, height, 0, 0, 0, -100, distance, -0.5)
    model.add(CARD, frame, panel=scene.backdrop, uv=uv)
    return model


def photograph(scene: Scene, rng: Random) -> View:
    """Render a scene."""
    models = [m for model in scene.models for m in (model, model.rider) if m]
    models.append(_backdrop(scene, rng))
    labelled = [model for model in models if model.label]
    shapes = [shape for model in models for shape in model.shapes]
    panels = [panel for model in models for panel in model.panels]
    numbers = np.array([n for model in models for n in model.numbers], float).reshape(-1, 24)
    facts = [
        (m.x, m.y, m.heading, m.casts_shadow, labelled.index(m) + 1 if m.label else 0)
        for m in models
    ]
    x, y, heading, casts, owner = np.repeat(facts, [len(m.shapes) for m in models], axis=0).T

    # One 4 x 5 matrix a part takes its shape to the world (x, y, z) and into its panel (u, v).
    frames = numbers[:, :12].reshape(-1, 4, 3)
    plan = (frames[..., 0] + 1j * frames[..., 1]) * np.exp(1j * heading)[:, None]
    plan[:, 3] += x + 1j * y
    matrices = np.dstack(
        [plan.real, plan.imag, frames[..., 2], numbers[:, 12:16], numbers[:, 16:20]]
    )
    part = np.repeat(np.arange(len(shapes)), [len(shape) for shape in shapes])
    matrices = matrices[part]
    world = np.concatenate(shapes) @ matrices[:, :3] + matrices[:, 3:]

    textures, runs, start = [np.array([0xFFFFFFFF], "<u4")], {None: (0, 1, 1)}, 1
    for panel in filter(None, dict.fromkeys(panels)):
        runs[panel] = (start, panel.image.height, panel.image.width)
        textures.append(_texels(panel))
        start += len(textures[-1])
    styles = np.zeros(len(shapes), STYLE)
    styles["start"], styles["rows"], styles["columns"] = np.array([runs[p] for p in panels]).T
    styles["owner"], styles["face"] = owner, numbers[:, 23]
    styles = styles.take(part)

    normals = np.cross(world[:, 1, :3] - world[:, 0, :3], world[:, 2, :3] - world[:, 0, :3])
    facing = np.einsum("ij,ij->i", normals, (0, 0, scene.eye_height) - world[:, 0, :3])
    normals /= np.copysign(np.sqrt(np.einsum("ij,ij->i", normals, normals)) + 1e-12, facing)[
        :, None
    ]
    light = np.outer(np.maximum(normals @ scene.sun, 0), scene.sunlight)
    light += np.outer(0.9 + 0.15 * normals[:, 2], scene.skylight)
    light[-2:] = 1  # the backdrop brings its own
    styles["tint"] = light * (numbers[:, 20:23] / 255)[part]
    styles["shift"] = rng.randrange(512) + 200 + 60 * (normals[:, 0] + normals[:, 2]).round(1)

    # A shadow is its triangle slid along the sun's rays to the ground.
    casting = np.flatnonzero(casts[part])
    shadows, shadow_styles = world[casting], styles.take(casting)
    shadows[..., :3] -= shadows[..., 2:3] * np.divide(scene.sun, scene.sun[2])
    shadow_styles["shadow"], shadow_styles["owner"], shadow_styles["face"] = True, 0, 0
    skylight = np.array(scene.skylight)
    shadow_styles["tint"] = 0.75 * skylight / (skylight + scene.sunlight)

    corners = np.concatenate([world, shadows])
    right, depth, down = corners[..., 0], corners[..., 1].copy(), scene.eye_height - corners[..., 2]
    corners[..., 0] = 2 * scene.focal_length * right + (WIDTH - 0.5) * depth
    corners[..., 1] = 2 * scene.focal_length * down + (2 * scene.horizon - 0.5) * depth
    corners[..., 2] = depth
    size = (2 * HEIGHT, 2 * WIDTH)
    colour, nearness, owners, faces, outlines = (
        np.zeros(size, t) for t in "u4 f4 u1 u1 u2".split()
    )
    styles, sky = np.concatenate([styles, shadow_styles]), _sky(scene.backdrop)
    styles = styles.astype(STYLE)
    rasterise(
        corners, styles, np.concatenate(textures), sky, colour, nearness, owners, faces, outlines
    )
    image = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    develop(colour, _grain()[rng.randrange(7 * HEIGHT) :], image)

    objects = {}
    for number, model in enumerate(labelled, 1):
        own = corners[: len(part)][owner[part] == number, :, :3]
        own[..., :2] = (own[..., :2] / own[..., 2:] + 0.5) / 2
        objects[model] = own
    return View(image, objects, owners, faces, outlines)
