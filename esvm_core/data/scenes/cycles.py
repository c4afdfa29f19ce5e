"""Bicycles, motorbikes and people."""

from random import Random

from esvm_core.data.scenes.models import BALL, CUBE, Model, Point
from esvm_core.data.scenes.textures import BLACK, STEEL, Photographs, paint
from esvm_core.data.scenes.vehicles import LAMP, TAIL_LAMP, add_wheel, wheel_panel

HOLE = (0, 0, 0, 0)
RIDDEN = 0.55


def _person(rng: Random, hip: Point, lean: float, hands: list, feet: list, bend: float) -> Model:
    """Someone whose back leans by ``lean`` radians and whose knees jut out by ``bend`` metres."""
    model, coat, (x, _, z) = Model("person"), paint(rng), hip
    trousers = rng.choice([(44, 60, 96), (40, 40, 44), (130, 116, 92), (76, 100, 140)])
    skin = rng.choice([(236, 190, 160), (200, 146, 108), (130, 86, 60)])
    neck_x, neck_z = x + 0.52 * lean, z + 0.54 - 0.22 * lean**2
    model.solid(BALL, ((x + neck_x) / 2, 0, (z + neck_z) / 2), (0.14, 0.2, 0.37), coat, -lean)
    model.solid(BALL, hip, (0.13, 0.18, 0.13), trousers)
    model.solid(BALL, (neck_x + 0.05, 0, neck_z + 0.16), (0.095, 0.085, 0.12), skin)
    hair = rng.choice([BLACK, (90, 60, 36), paint(rng)])
    model.solid(BALL, (neck_x + 0.02, 0, neck_z + 0.21), (0.11, 0.1, 0.1), hair)
    for side, hand, foot in zip((1, -1), hands, feet, strict=True):
        elbow = ((neck_x + hand[0]) / 2 - 0.04, 0.25 * side, (neck_z + hand[2]) / 2 - 0.07)
        model.rods(0.052, coat, (neck_x, 0.14 * side, neck_z - 0.03), elbow, hand)
        model.rods(0.04, skin, hand, (hand[0] + 0.05, hand[1], hand[2] - 0.07))
        knee = ((x + foot[0]) / 2 + bend, foot[1], (z + foot[2] + bend) / 2)
        model.rods(0.08, trousers, (x, 0.09 * side, z), knee)
        model.rods(0.062, trousers, (knee[0], knee[1], knee[2] + 0.04), foot)
        model.rods(0.048, BLACK, (foot[0] - 0.07, *foot[1:]), (foot[0] + 0.17, *foot[1:]))
    return model


def pedestrian(rng: Random, photos: Photographs) -> Model:
    """Someone walking or standing."""
    stride, hip = rng.uniform(-0.3, 0.3), rng.uniform(0.85, 1)
    hands = [(-side * stride, 0.25 * side, hip - 0.03) for side in (1, -1)]
    feet = [(side * stride, 0.1 * side, 0.05) for side in (1, -1)]
    return _person(rng, (0, 0, hip), 0.03, hands, feet, 0.04)


def bicycle(rng: Random, photos: Photographs) -> Model:
    """A racer, a town bicycle or a small-wheeled one, ridden or not."""
    u, model, colour = rng.uniform, Model("bicycle"), paint(rng)
    radius, base, tube = rng.choice([u(0.32, 0.37)] * 4 + [0.26]), u(1.02, 1.18), u(0.02, 0.03)
    rear, front, crank = (0, 0, radius), (base, 0, radius), (0.44, 0, 0.29)
    seat, head, bar = (0.25, 0, u(0.88, 1)), (base - 0.19, 0, u(0.8, 0.9)), u(0.92, 1.12)
    spokes = wheel_panel(rng, u(0.8, 0.88), HOLE, 0.0)
    for hub in (rear, front):
        add_wheel(model, hub, radius, 0.022, spokes)
    model.rods(tube, colour, (0.29, 0, 0.78), rear, crank, head, front)
    model.rods(tube, colour, head, rng.choice([(0.29, 0, 0.78)] * 2 + [(0.39, 0, 0.45)]))
    model.rods(tube, colour, crank, seat)
    model.solid(BALL, seat, (0.15, 0.08, 0.04), BLACK)
    grips = [(base - 0.27, y, bar) for y in (0.27, -0.27)]
    model.rods(0.018, STEEL, head, (base - 0.2, 0, bar))
    model.rods(0.02, BLACK, grips[0], (base - 0.2, 0, bar), grips[1])
    x, z = u(-0.14, 0.14), u(-0.12, 0.12)
    pedals = [(0.44 + side * x, 0.13 * side, 0.29 + side * z) for side in (1, -1)]
    model.rods(0.018, STEEL, *pedals)
    model.solid(BALL, crank, (0.1, 0.02, 0.1), (70, 70, 74))
    if rng.random() < 0.3:  # a basket or panniers
        at = rng.choice([(base + 0.02, 0, 0.88), (-0.05, 0, 0.6)])
        model.solid(CUBE, at, (0.16, 0.16, 0.12), paint(rng))
    if rng.random() < RIDDEN:
        model.rider = _person(rng, (0.25, 0, seat[2] + 0.08), u(0.25, 0.8), grips, pedals, 0.22)
    return model


def motorbike(rng: Random, photos: Photographs) -> Model:
    """A roadster, a faired racer or a scooter, ridden or not."""
    u, model, colour = rng.uniform, Model("motorbike"), paint(rng)
    kind = rng.choice(["roadster", "roadster", "racer", "scooter"])
    radius, base = (
        (u(0.22, 0.26), u(1.2, 1.35)) if kind == "scooter" else (u(0.3, 0.35), u(1.35, 1.6))
    )
    seat, bar, neck = u(0.7, 0.84), u(0.98, 1.15), base - u(0.3, 0.42)
    spokes = wheel_panel(rng, u(0.62, 0.72), HOLE, u(0.02, 0.1))
    for x in (0, base):
        add_wheel(model, (x, 0, radius), radius, 0.06, spokes)
    model.solid(BALL, (base, 0, 2 * radius), (0.26, 0.09, 0.06), colour)
    model.solid(BALL, (0.3, 0, seat), (0.42, 0.16, 0.08), BLACK)
    model.solid(BALL, (neck + 0.17, 0, bar - 0.17), (0.09, 0.1, 0.1), LAMP)
    model.solid(CUBE, (-0.27, 0, seat - 0.05), (0.03, 0.07, 0.03), TAIL_LAMP)
    grips = [(neck - 0.1, y, bar) for y in (0.33, -0.33)]
    model.rods(0.022, BLACK, grips[0], (neck, 0, bar - 0.03), grips[1])
    for y in (0.1, -0.1):
        model.rods(0.028, STEEL, (base, y, radius), (neck, y, bar - 0.03))
        model.rods(0.012, BLACK, (neck, 2 * y, bar), (neck - 0.03, 3 * y, bar + 0.17))
        model.rods(0.045, STEEL, (0.7, 1.8 * y, 0.24), (-0.15, 1.8 * y, u(0.3, 0.45)))
    if kind == "scooter":
        model.solid(BALL, (0.18, 0, seat - 0.24), (0.48, 0.21, 0.24), colour)
        model.solid(CUBE, (0.7, 0, 0.24), (0.28, 0.2, 0.04), colour)
        model.solid(BALL, (neck + 0.1, 0, 0.6), (0.12, 0.24, 0.42), colour, 0.15)
    else:
        model.solid(BALL, (neck - 0.26, 0, seat + 0.04), (u(0.26, 0.34), 0.18, 0.14), colour, 0.2)
        model.solid(BALL, (0.12, 0, seat - 0.1), (0.42, 0.15, 0.1), colour, -u(0, 0.3))
        model.solid(BALL, (0.65, 0, 0.4), (0.34, 0.17, 0.2), (70, 70, 74))
        model.solid(CUBE, (0.8, 0, 0.56), (0.11, 0.15, 0.11), STEEL, -0.3)
        model.rods(
            0.04, BLACK, (neck, 0, bar - 0.2), (0.95, 0, 0.3), (0, 0, radius), (0.4, 0, seat)
        )
    if kind == "racer":
        model.solid(BALL, (neck - 0.05, 0, 0.66), (0.45, 0.22, 0.2), colour, 0.9)
        model.solid(BALL, (neck + 0.1, 0, bar), (0.2, 0.14, 0.05), (60, 76, 90), -0.8)
    if rng.random() < 0.25:  # a top box
        model.solid(CUBE, (-0.2, 0, seat + 0.2), (0.17, 0.2, 0.13), paint(rng))
    if rng.random() < RIDDEN:
        feet = [(0.62, y, 0.33) for y in (0.25, -0.25)]
        model.rider = _person(rng, (0.42, 0, seat + 0.12), u(0.15, 0.7), grips, feet, 0.27)
    return model
