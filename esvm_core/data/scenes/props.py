"""Clutter. Much of it is meant to fool a detector: rows of windows, railings, other wheels."""

from random import Random

from esvm_core.data.scenes.cycles import HOLE
from esvm_core.data.scenes.models import CARD, CUBE, Model
from esvm_core.data.scenes.textures import (
    BLACK,
    GLASS,
    STEEL,
    WHITE,
    WORDS,
    Panel,
    Photographs,
    paint,
)
from esvm_core.data.scenes.vehicles import add_axles, add_wheel, wheel_panel

WALLS = [(214, 196, 160), (168, 92, 70), (226, 220, 206), (150, 152, 156), (206, 160, 110)]
WALLS += [(190, 200, 204), (212, 170, 156), (140, 104, 84)]


def building(rng: Random, photos: Photographs, length: float) -> Model:
    """Shops with up to three storeys above them."""
    u, model, wall = rng.uniform, Model(casts_shadow=False), rng.choice(WALLS)
    bay, storey = length / round(length / u(1.7, 3)), u(2.6, 3.1)
    height, wide, tall = storey * rng.randint(1, 4) + 0.4, bay * u(0.35, 0.8), u(1.1, 1.7)
    tile, x = Panel(bay, storey, wall, 20), (bay - wide) / 2
    tile.patch(0, 0, bay, u(0.05, 0.3), tuple(int(c * 0.8) for c in wall))
    tile.patch(x - 0.1, 0.7, wide + 0.2, tall + 0.25, rng.choice([(236, 232, 224), wall]))
    tile.patch(x, 0.85, wide, tall, GLASS)
    tile.patch(bay / 2, 0.85, 0.03, tall, rng.choice([WHITE, BLACK]))
    model.shell([(z, 0, length, 3.5) for z in (0, height)], 0, tile, tile, tile, wall)
    model.solid(CUBE, (length / 2, 0, height), (length / 2 + 0.2, 3.7, 0.12), rng.choice(WALLS))
    if rng.random() < 0.6:
        shop = _shop_front(rng, photos, length, storey)
        for y in (3.55, -3.55):
            model.card((0, y, 0), (length, 0, 0), (0, 0, storey), shop)
    return model


def _shop_front(rng: Random, photos: Photographs, length: float, height: float) -> Panel:
    panel, count = Panel(length, height, paint(rng), 24), max(2, round(length / rng.uniform(1, 2)))
    sill, pitch = rng.uniform(0.5, 1.3), (length - 0.2) / count
    panel.patch(0, rng.choice([0, height - 0.6]), length, 0.6, paint(rng))
    for i in range(count):
        low = 0.1 if rng.random() < 0.15 else sill
        panel.patch(0.18 + i * pitch, low, pitch - 0.16, height - 0.7 - low, GLASS)
    panel.write(rng.choice(WORDS), rng.uniform(0.2, length / 3), height - 0.5, 0.36, paint(rng))
    if rng.random() < 0.4:
        panel.poster(rng.choice(photos.posters), rng.uniform(0, length - 1), 0.6, 1, 1.3)
    return panel


def kiosk(rng: Random, photos: Photographs) -> Model:
    """A cabin with the size, colours and windows of a bus. Some are trailers, on wheels."""
    model, length, height = Model(), rng.uniform(3, 9), rng.uniform(2.4, 3.1)
    side, end = _shop_front(rng, photos, length, height), _shop_front(rng, photos, 2.4, height)
    floor = rng.choice([0, 0.4, 0.4])
    if floor:
        add_axles(model, side, wheel_panel(rng, 0.6, BLACK, 0.1), [0.9, length - 0.9], 1.2, 0.42)
    model.shell([(z, 0, length, 1.2) for z in (floor, height)], 0.15, side, end, end, STEEL)
    awning = Panel(0.8, 1, WHITE, 10)  # so that a reader, at least, can tell it from a bus
    awning.patch(0, 0, 0.35, 1, (200, 32, 36))
    for y in (1.2, -1.2):
        model.card((0, y, height - 0.55), (length, 0, 0), (0, 0.4 * y, -0.4), awning)
    model.solid(CUBE, (length / 2, 0, height), (length / 2 + 0.1, 1.3, 0.06), paint(rng))
    return model


def barrow(rng: Random, photos: Photographs) -> Model:
    """A market cart on the wheels of a bicycle or a motorbike, loaded with crates."""
    u, model, colour = rng.uniform, Model(), paint(rng)
    radius, base = u(0.28, 0.4), u(0.95, 1.5)
    spokes, deck = wheel_panel(rng, u(0.65, 0.88), HOLE, u(0, 0.06)), 2 * radius + 0.05
    for y in (0.3, -0.3):
        rear, front = (0, y, radius), (base, y, radius)
        add_wheel(model, rear, radius, 0.03, spokes)
        add_wheel(model, front, radius, 0.03, spokes)
        model.rods(0.025, colour, (-0.4, y, 1.1), rear, (base / 2, y, deck), front, (base, y, deck))
    model.solid(CUBE, (base / 2, 0, deck), (base / 2 + 0.1, 0.3, 0.03), colour)
    for x in rng.sample([0.15, 0.5, 0.85], 2):
        tall = u(0.08, 0.22)
        model.solid(CUBE, (x * base, 0, deck + tall), (0.17, 0.25, tall), paint(rng))
    return model


def tree(rng: Random, photos: Photographs, size: float = 0, trunk: float = 2) -> Model:
    """A flat crown, which should face the camera, on a trunk."""
    model, size = Model(), size or rng.uniform(3, 6)
    model.rods(size / 30, (84, 66, 50), (0, 0.2, 0), (0, 0.2, trunk + size / 3))
    green = (rng.randint(170, 255), rng.randint(220, 255), 220)
    frame = (size, 0, 0, 0, 0, size, 0, 0, 0, -size / 2, 0, trunk - size / 6)
    model.add(CARD, frame, green, rng.choice(photos.crowns), (1, 0, 0, 0, 0, 1, 0, 0))
    return model


def bush(rng: Random, photos: Photographs) -> Model:
    return tree(rng, photos, rng.uniform(0.8, 1.6), 0.01)


def fence(rng: Random, photos: Photographs) -> Model:
    """Railings of bars, crosses or rings."""
    model, colour = Model(), rng.choice([BLACK, STEEL, WHITE, paint(rng)])
    height, pattern = rng.uniform(0.7, 1.1), rng.choice(["bars", "crosses", "rings"])
    bay, length = Panel(height, height, HOLE, 64), height * rng.randint(2, 5)
    if pattern == "rings":
        bay.spot(height / 2, height / 2, height * 0.42, colour)
        bay.spot(height / 2, height / 2, height * 0.42 - 0.04, HOLE)
    bars = {"bars": [(0.33, 0.33), (0.66, 0.66)], "crosses": [(0.0, 1.0), (1.0, 0.0)], "rings": []}
    for a, b in bars[pattern]:
        a, b = a * height, b * height
        bay.polygon([(a, 0), (a + 0.03, 0), (b + 0.03, height), (b, height)], colour)
    bay.patch(0, 0, 0.03, height, colour)
    model.card((0, 0, 0), (length, 0, 0), (0, 0, height), bay)
    model.rods(0.025, colour, (0, 0, 0), (0, 0, height), (length, 0, height), (length, 0, 0))
    return model


def sign(rng: Random, photos: Photographs) -> Model:
    """One or two round signs on a pole."""
    model, height, radius = Model(), rng.uniform(1.7, 2.6), rng.uniform(0.24, 0.34)
    model.rods(0.035, STEEL, (0, 0.06, 0), (0, 0.06, height))
    for i in range(rng.randint(1, 2)):
        face = Panel(2, 2, rng.choice([(200, 30, 30), (24, 70, 170)]))
        face.spot(1, 1, rng.choice([0.75, 0.75, 0]), WHITE)
        face.write(rng.choice(["20", "30", "50"]), 0.42, 0.68, 0.65, BLACK)
        model.disc((0, 0, height - 2.1 * radius * i), radius, face)
    return model


def lamp(rng: Random, photos: Photographs) -> Model:
    model, height = Model(), rng.uniform(4, 6)
    model.rods(0.06, (64, 72, 72), (0, 0, 0), (0, 0, height), (0.7, 0, height + 0.3))
    model.solid(CUBE, (0.9, 0, height + 0.3), (0.3, 0.12, 0.06), STEEL)
    return model


def billboard(rng: Random, photos: Photographs) -> Model:
    model, width, low = Model(), rng.uniform(1.2, 3.2), rng.uniform(0.4, 1.4)
    panel = Panel(width, 1.7, paint(rng))
    panel.poster(rng.choice(photos.posters), 0.08, 0.08, width - 0.16, 1.54)
    model.card((0, 0, low), (width, 0, 0), (0, 0, 1.7), panel)
    for x in (0, width):
        model.rods(0.05, BLACK, (x, 0, 0), (x, 0, low + 1.7))
    return model


def skip(rng: Random, photos: Photographs) -> Model:
    """A rubbish container on wheels, with the outline of a car."""
    model, length, colour = Model(), rng.uniform(2.2, 3.8), paint(rng)
    ribs = Panel(length, 1.5, colour)
    for i in range(5):
        ribs.patch(i * length / 5, 0, 0.05, 1, tuple(c // 2 for c in colour[:3]))
    ribs.patch(0, 0.85, 1, 0.06, BLACK)
    add_axles(model, ribs, wheel_panel(rng, 0.6, STEEL, 0.1), [0.5, length - 0.5], 0.72, 0.2)
    rings = [
        (0.2, 0.25, length - 0.25, 0.68),
        (0.85, 0, length, 0.7),
        (1.25, 0.4, length - 0.4, 0.7),
    ]
    model.shell(rings, 0.08, ribs, ribs, ribs, BLACK)
    return model
