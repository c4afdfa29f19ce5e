"""Lay out a street. The camera is above (0, 0) and looks along y; x is to its right."""

import cmath
import math
from dataclasses import dataclass
from random import Random

from esvm_core.data.scenes import props
from esvm_core.data.scenes.cycles import bicycle, motorbike, pedestrian
from esvm_core.data.scenes.models import Model, Point
from esvm_core.data.scenes.textures import Panel, Photographs
from esvm_core.data.scenes.vehicles import bus, car

HEIGHT, WIDTH = 240, 320
#: Each maker's usual length and width in metres, and range of lengths in pixels.
VEHICLES = {
    bus: (10, 2.5, (85, 225)),
    car: (4.2, 1.7, (70, 160)),
    bicycle: (1.75, 0.9, (80, 125)),
    motorbike: (2.0, 1.0, (85, 130)),
}
#: Each maker's frequency, length and width in metres, and range of distances.
CLUTTER = {
    props.kiosk: (5, 7, 2.6, (15, 32)),
    props.fence: (5, 3, 0.5, (7, 15)),
    props.sign: (3, 0, 0.8, (7, 18)),
    props.barrow: (3, 1.5, 1.0, (7, 11)),
    props.skip: (1, 3, 1.4, (10.5, 17)),
    props.lamp: (2, 0, 0.8, (8, 20)),
    props.billboard: (2, 2, 0.8, (13, 25)),
    props.bush: (3, 0, 0.8, (7, 18)),
    props.tree: (3, 0, 1.0, (15, 28)),
    pedestrian: (2, 0, 0.8, (8, 15)),
}
OBSTACLES = [props.bush, props.bush, props.fence, props.sign, pedestrian, pedestrian]


@dataclass(frozen=True)
class Scene:
    """Models, a camera (lengths in pixels, height in metres, roll in radians), and the light."""

    models: list[Model]
    backdrop: Panel
    focal_length: float
    horizon: float
    eye_height: float
    roll: float
    grain: int
    sun: Point
    sunlight: Point
    skylight: Point


def _put(model: Model, x: float, y: float, heading: float, length: float = 0) -> Model:
    """Stand a model with the middle of its length at (x, y)."""
    x, y = x - length / 2 * math.cos(heading), y - length / 2 * math.sin(heading)
    for each in filter(None, (model, model.rider)):
        each.x, each.y, each.heading = x, y, heading
    return model


def street(rng: Random, photos: Photographs) -> Scene:
    """Up to three vehicles on a road, with buildings, trees and clutter round them."""
    u = rng.uniform
    focal, eye = u(340, 460), u(1.2, 2.7)
    horizon = 190 - 36 * eye + u(-8, 8)
    road = math.radians(rng.choice([-1, 1]) * u(5, 85) - 90)
    along, across = (math.cos(road), math.sin(road)), (-math.sin(road), math.cos(road))
    models: list[Model] = []
    taken: list[tuple[complex, float]] = []  # discs of ground: centre and radius

    def claim(x: float, y: float, heading: float, length: float, width: float) -> bool:
        steps = (-0.4, -0.2, 0, 0.2, 0.4) if length > 2 else (0,)
        discs = [(complex(x, y) + cmath.rect(s * length, heading), 0.7 * width) for s in steps]
        free = not any(abs(a - b) < r + s for a, r in discs for b, s in taken)
        taken.extend(discs * free)
        return free

    # Vehicles, some with obstacles in front. The road is then made wide enough for them.
    offsets: list[float] = []  # of the vehicles, across the road
    places: list[tuple[float, float]] = []  # of the vehicles: column in the picture, and distance
    for make in rng.choices(list(VEHICLES), k=rng.choices(range(4), (6, 54, 33, 7))[0]):
        length, width, pixels = VEHICLES[make]
        for _ in range(12):
            heading = road + (u(-0.4, 0.4) if make is bus else rng.gauss(0, 0.6))
            heading += math.pi * (rng.random() < (0.15 if make is bus else 0.4))
            extent = length * abs(math.cos(heading)) + width * abs(math.sin(heading))
            size = u(*pixels)
            y = focal * (0.55 * extent + 0.45 * length) / size
            y = max(y, focal * eye / (HEIGHT - horizon - 4) + length / 3 * abs(math.sin(heading)))
            column = u(-1, 1) * (WIDTH / 2 - 0.45 * focal * extent / y)
            x = column * y / focal
            apart = all(abs(column - other) > 70 for other, _ in places)
            if apart and claim(x, y, heading, length, width):
                model, stretch, lean = (
                    make(rng, photos),
                    u(0.88, 1.15),
                    u(-0.3, 0.3) * (width < 1.5),
                )
                for each in filter(None, (model, model.rider)):
                    each.stretch, each.lean = stretch, lean
                models.append(_put(model, x, y, heading, 0.9 * length - 0.3))
                obstacles = OBSTACLES + [props.tree, props.billboard, props.skip] * (make is bus)
                for obstacle in rng.choices(obstacles, k=rng.randint(0, 2 + (width > 1.5))):
                    near = y - (length * abs(math.sin(heading)) + width) / 2 - u(0.3, 1.5)
                    beside = (x + u(-0.7, 0.7) * extent) * near / y
                    if near > 6 and claim(beside, near, 0, 0, 0.3):
                        models.append(_put(obstacle(rng, photos), beside, near, u(-0.5, 0.5)))
                offsets.append(x * across[0] + y * across[1])
                places.append((column, y))
                break
    offsets = offsets or [u(10, 18) * across[1]]
    kerbs = min(offsets) - u(2, 4), max(offsets) + u(2, 4)

    def spot(distance: float, offset: float) -> tuple[float, float]:
        return distance * along[0] + offset * across[0], distance * along[1] + offset * across[1]

    def in_view(x: float, y: float, margin: float) -> bool:
        return y > 0 and abs(x) - margin < y * WIDTH / 2 / focal

    # Clutter, mostly beside the road and seldom in front of a vehicle.
    frequencies = [row[0] for row in CLUTTER.values()]
    for prop in rng.choices(list(CLUTTER), frequencies, k=rng.randint(5, 9)):
        _, length, width, distances = CLUTTER[prop]
        heading = road if length or prop is pedestrian else u(-0.5, 0.5)
        strays = prop in (pedestrian, props.barrow, props.skip) and rng.random() < 0.5
        may_hide = rng.random() < (0.1 if distances[0] > 10 else 0.6)
        for _ in range(8):
            y = u(*distances)
            x = u(-1, 1) * y * WIDTH / 2 / focal
            on_road = kerbs[0] - width / 2 < x * across[0] + y * across[1] < kerbs[1] + width / 2
            reach = 70 + focal * length / 2 / y
            hides = any(y < far and abs(focal * x / y - column) < reach for column, far in places)
            allowed = (strays or not on_road) and (may_hide or not hides)
            if allowed and claim(x, y, heading, length, width):
                models.append(_put(prop(rng, photos), x, y, heading, length))
                break

    # A row of buildings or trees on either side.
    built_up = rng.choice([0.15, 0.6, 0.9])
    for offset in (min(kerbs[0], -2) - u(8, 14), max(kerbs[1], 2) + u(8, 14)):
        distance = -75.0
        while distance < 75:
            length = u(7, 14)
            x, y = spot(distance + length / 2, offset)
            distance += length + rng.choice([0, 0, 2])
            if in_view(x, y, 8) and rng.random() < built_up:
                models.append(_put(props.building(rng, photos, length), x, y, road, length))
            elif in_view(x, y, 3):
                models.append(_put(props.tree(rng, photos), x, y, 0))
    for i in range(-5, 6):  # a distant hedge hides the foot of the photograph
        models.append(_put(props.tree(rng, photos, u(6, 11), 0.01), 8 * i + u(-3, 3), u(80, 90), 0))

    # The ground is a stack of strips along the road, uppermost first.
    ground = _put(Model(casts_shadow=False), 0, 0, road)
    grey = (rng.randint(170, 255),) * 3
    line = Panel(u(4, 7), 1, props.HOLE, 4)
    line.patch(0, 0, rng.choice([2, 2, 7]), 1, (225, 222, 205))
    strips: list[tuple] = [
        (sum(kerbs) / 2, 0.14, line, grey),
        (kerbs[0], kerbs[1] - kerbs[0], photos.asphalt, grey),
    ]
    strips += [(kerbs[0] - 0.25, kerbs[1] - kerbs[0] + 0.5, None, (205, 203, 196))]
    walk = u(2, 4) if built_up < 0.5 else u(4, 16)
    strips += [(kerbs[0] - walk, kerbs[1] - kerbs[0] + 2 * walk, photos.paving, (255, 250, 240))]
    strips += [(-150, 300, photos.grass, (rng.randint(200, 255), 240, 220))]
    for layer, (offset, width, panel, colour) in enumerate(strips, 1):
        ground.card((-150, offset, -0.004 * layer), (300, 0, 0), (0, width, 0), panel, colour)

    # The sun is never straight ahead.
    dusk, strength, bearing, rise = rng.random() < 0.12, u(0.25, 0.65), u(-3.6, 0.5), u(0.6, 1.2)
    sun = (math.cos(bearing) * math.cos(rise), math.sin(bearing) * math.cos(rise), math.sin(rise))
    sky = 0.98 - 0.5 * strength
    sunlight, skylight = (strength, 0.95 * strength, 0.82 * strength), (0.96 * sky, sky, 1.06 * sky)
    if dusk:
        sunlight, skylight = (0.45, 0.3, 0.14), (0.56, 0.58, 0.7)
    grain = 4 if dusk else rng.choice([1, 1, 2, 3, 4])
    backdrop = photos.dusk if dusk else rng.choice(photos.days)
    return Scene(
        [*models, ground],
        backdrop,
        focal,
        horizon,
        eye,
        u(-0.07, 0.07),
        grain,
        sun,
        sunlight,
        skylight,
    )
