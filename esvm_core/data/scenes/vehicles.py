"""Buses and cars. No two have the same shape or livery."""

import math
from random import Random

from esvm_core.data.scenes.models import CUBE, TOP, TREAD, Model, Point
from esvm_core.data.scenes.textures import BLACK, GLASS, STEEL, WORDS, Panel, Photographs, paint

LAMP, TAIL_LAMP, AMBER = (255, 252, 230), (205, 24, 20), (255, 176, 30)


def wheel_panel(rng: Random, rim: float, inside: tuple[int, ...], spoke: float) -> Panel:
    """A tyre round a rim of relative radius ``rim``, with spokes over the colour ``inside``."""
    panel, count = Panel(2, 2, BLACK), rng.randint(5, 9)
    panel.spot(1, 1, rim, STEEL)
    panel.spot(1, 1, rim - 0.06, inside)
    for i in range(count):
        c, s = math.cos(2 * math.pi * i / count), math.sin(2 * math.pi * i / count)
        tips = [(1 + rim * c - side * s, 1 + rim * s + side * c) for side in (spoke, -spoke)]
        panel.polygon([(1, 1), *tips], STEEL)
    panel.spot(1, 1, 0.1 + spoke, STEEL)
    return panel


def add_wheel(model: Model, at: Point, radius: float, half_width: float, panel: Panel) -> None:
    model.add(TREAD, (radius, 0, 0, 0, 0, radius, 0, half_width, 0, *at), BLACK)
    for side in (half_width, -half_width):
        model.disc((at[0], at[1] + side, at[2]), radius, panel)


def add_axles(model: Model, side: Panel, hub: Panel, xs: list, half: float, radius: float) -> None:
    for x in xs:
        side.spot(x, radius, radius * 1.2, (10, 10, 12))
        for y in (half - 0.1, 0.1 - half):
            add_wheel(model, (x, y, radius), radius, 0.12, hub)


def bus(rng: Random, photos: Photographs) -> Model:
    """A city bus, a coach, a double-decker or a bonneted school bus."""
    u, model = rng.uniform, Model("bus")
    kind = rng.choice(["city", "city", "coach", "double", "school"])
    length, half = u(7, 9.5) if kind == "school" else u(8.5, 12), u(1.18, 1.3)
    height = {"double": u(4.1, 4.4), "coach": u(3.3, 3.7)}.get(kind, u(2.8, 3.15))
    sill, pane = (u(1.8, 2.1), u(0.8, 1)) if kind == "coach" else (u(1.25, 1.6), u(0.8, 1.05))
    nose = length - (u(1, 1.5) if kind == "school" else 0)
    body, trim = paint(rng, 235), paint(rng, 235)
    side, front, back = (Panel(w, height, body) for w in (length, 2 * half, 2 * half))
    low, band = rng.choice([(0, u(0.7, 1.2)), (sill - 0.4, u(0.1, 0.3)), (sill, 3), (0, 0.4)])
    for panel in (side, front, back):
        panel.patch(0, low, length, band, trim)
        panel.patch(0, 0, length, 0.42, BLACK)
    for _ in range(rng.choice([0, 0, 1, 2, 3])):  # sweeps of colour
        x, wide, lean = u(0, length - 2), u(0.3, 2), u(-3, 3)
        sweep = [(x, 0.45), (x + wide, 0.45), (x + wide + lean, height), (x + lean, height)]
        side.polygon(sweep, paint(rng, 235))
    count, pillar, frame = round(nose / u(0.9, 1.7)), u(0.08, 0.22), rng.choice([BLACK, body])
    pitch = (nose - 0.7) / count
    for z, tall in [(sill, pane)] + [(height - 1.15, 0.75)] * (kind == "double"):
        side.patch(0.35, z, nose - 0.7, tall, frame)
        for i in range(count):
            side.patch(0.4 + i * pitch, z + 0.04, pitch - pillar, tall - 0.08, GLASS)
        drop = u(0, 0.5) * (z == sill and kind != "school")
        front.patch(0.14, z - drop, 2 * half - 0.28, tall + drop, GLASS)
        back.patch(0.3, z + 0.2, 2 * half - 0.6, tall - 0.2, GLASS)
    if rng.random() < 0.45:
        side.poster(rng.choice(photos.posters), u(2.8, 3.5), 0.5, u(1.5, 3), rng.choice([0.7, 1.7]))
    else:
        side.write(rng.choice(WORDS), u(2.8, 4), sill - 0.6, u(0.3, 0.45), paint(rng))
    for x in [nose - 1.5, nose / 2 - 0.5][: rng.randrange(3)]:  # doors
        side.patch(x, 0.42, 1.1, sill + pane - 0.42, BLACK)
        for leaf in (0.06, 0.6):
            side.patch(x + leaf, 0.6, 0.43, sill + pane - 0.7, GLASS)
    front.patch(half - 0.03, sill - 0.1, 0.06, pane + 0.1, rng.choice([GLASS, body, BLACK]))
    front.patch(0.45, sill + pane + 0.08, 2 * half - 0.9, 0.28, BLACK)
    front.write(rng.choice(WORDS), 0.65, sill + pane + 0.13, 0.2, AMBER)
    grille, lamp = u(0.3, 0.65), u(0.6, 0.85)
    for i in range(rng.randrange(5)):
        front.patch(half - grille, 0.65 + 0.11 * i, 2 * grille, 0.04, BLACK)
    for y in (0.35, 2 * half - 0.35):
        front.spot(y, lamp, 0.16, BLACK)
        front.spot(y, lamp, 0.12, LAMP)
        back.patch(y - 0.1, lamp, 0.2, 0.45, TAIL_LAMP)
    axles = [u(1.9, 2.5), length - (u(0.9, 1.2) if kind == "school" else u(2.1, 2.5))]
    add_axles(model, side, wheel_panel(rng, 0.6, (90, 90, 94), 0.1), axles, half, u(0.46, 0.54))
    rake, dome = u(0.05, 0.6), u(0.1, 0.3)
    rings = [(0.3, 0.0, length, half), (1.2, 0, length, half), (1.4, 0, nose, half)]
    rings += [(height - dome, 0.05, nose - rake, half - 0.04)]
    rings += [(height - 0.02, 0.05 + dome, nose - rake - dome, half - dome)]
    model.shell(rings, u(0.15, 0.4), side, front, back, body)
    for y in (half, -half):  # mirrors
        at = (nose - rake / 2 - 0.15, 1.12 * y, sill + 0.6)
        model.solid(CUBE, at, (0.05, 0.08, 0.2), BLACK)
        model.rods(0.025, BLACK, at, (at[0] - 0.2, 0.9 * y, sill + 0.9))
    if kind == "city":  # air conditioning
        box = (u(0.6, 1.4), 0, 0, 0, 0.7, 0, 0, 0, 0.12, u(2, 6), 0, height + 0.08)
        model.add(CUBE, box, (220, 220, 220), face=TOP)
    return model


def car(rng: Random, photos: Photographs) -> Model:
    """A saloon, a hatchback, an estate or a pick-up."""
    u, model = rng.uniform, Model("car")
    length, half, waist, radius = u(3.6, 4.8), u(0.8, 0.92), u(0.82, 1.1), u(0.3, 0.38)
    height, body = waist + u(0.48, 0.65), paint(rng, 225)
    boot, slope = rng.choice([(0.6, 0.6), (0.7, 0.5), (0.08, 0.6), (0.05, 0.25), (1.4, 0.1)])
    scuttle, rake = length - u(0.8, 1.25), u(0.4, 0.8)
    side, front, back = (Panel(w, height, body, 56) for w in (length, 2 * half, 2 * half))
    low, high, pillar = waist + 0.04, height - 0.11, (boot + slope + scuttle - rake) / 2
    glass = [(boot + 0.25, low), (scuttle - 0.2, low), (scuttle - rake - 0.08, high)]
    side.polygon([*glass, (boot + slope + 0.18, high)], GLASS)
    side.patch(pillar, low, 0.08, high - low, rng.choice([body, BLACK]))
    seam = tuple(channel // 2 for channel in body[:3])
    for x in (pillar + 0.03, scuttle - 0.15):
        side.patch(x, 0.3, 0.005, waist - 0.3, seam)
        side.patch(x - 0.95, waist - 0.14, 0.16, 0.03, seam)
    side.patch(0, u(0.4, 0.6), length, u(0, 0.05), seam)
    skirt, lamp, tall = u(0.25, 0.45), u(0.28, 0.45), u(0.09, 0.17)
    for panel, colour, x in ((front, LAMP, length - 0.3), (back, TAIL_LAMP, 0)):
        panel.patch(0, 0, 2 * half, skirt, (44, 44, 48))
        panel.patch(0.2, low, 2 * half - 0.4, high - low + 0.02, GLASS)
        panel.patch(half - 0.24, 0.36, 0.48, 0.1, LAMP)
        side.patch(x, waist - 0.2 - tall, 0.3, tall, colour)
        for y in (0, 2 * half - lamp):
            panel.patch(y, waist - 0.2 - tall, lamp, tall, colour)
    front.patch(lamp + 0.08, waist - 0.36, 2 * (half - lamp - 0.08), 0.15, BLACK)
    for y in (half + 0.05, -half - 0.05):
        model.solid(CUBE, (scuttle - 0.3, y, waist + 0.07), (0.04, 0.08, 0.05), body)
    hub = wheel_panel(rng, u(0.58, 0.72), rng.choice([BLACK, STEEL]), 0.1)
    add_axles(model, side, hub, [u(0.7, 0.95), length - u(0.7, 0.9)], half, radius)
    rings = [(0.2, 0.1, length - 0.08, half - 0.04), (0.45, 0, length, half)]
    rings += [(waist - 0.17, 0.03, length - 0.08, half), (waist - 0.08, 0.07, length - 0.35, half)]
    rings += [(waist, boot + 0.03, scuttle, half - 0.05)]
    rings += [(height - 0.07, boot + slope, scuttle - rake, half - 0.17)]
    rings += [(height - 0.01, boot + slope + 0.25, scuttle - rake - 0.25, half - 0.3)]
    model.shell(rings, u(0.15, 0.3), side, front, back, body)
    return model
