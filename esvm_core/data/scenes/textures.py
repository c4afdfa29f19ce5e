"""Surfaces: panels painted in metres, and the photographs inside scikit-image and scikit-learn."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import distribution
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

Colour = tuple[int, ...]  # red, green, blue and, optionally, how matt (255) or glossy (less)
WHITE, BLACK, STEEL, GLASS = (255, 255, 255), (26, 26, 28), (165, 168, 172), (16, 24, 32, 185)
PAINTS = [(200, 32, 36), (240, 188, 30), (28, 84, 170), (30, 128, 84), (236, 234, 226)]
PAINTS += [(232, 112, 28), (96, 168, 208), (120, 28, 48), (176, 180, 186), (48, 56, 72)]
#: Both sides of a model show the same panel, one mirrored, so these use symmetric letters only.
WORDS = ["AUTO", "MAXI", "AVIA", "TOMATO", "VIVA", "MIAMI", "OTTAWA", "TAHITI", "VITA", "HAWAII"]


def paint(rng: Random, matt: int = 255) -> Colour:
    """A colour that a vehicle, a coat or a shop might have."""
    return (*(channel + int(30 * rng.random()) - 15 for channel in rng.choice(PAINTS)), matt)


@cache
def _stencil(text: str, height: int) -> Image.Image:
    """Text, upside down like a panel. Pillow's bitmap font is the same on every machine."""
    stencil = Image.new("L", (6 * len(text) + 2, 12))
    ImageDraw.Draw(stencil).text((1, 0), text, 255, ImageFont.load_default_imagefont())
    stencil = ImageOps.flip(stencil.crop(stencil.getbbox()))
    return stencil.resize((round(height * 0.9 * len(text)), height), Image.Resampling.BILINEAR)


class Panel:
    """A texture that repeats every ``width`` by ``height`` metres. Row 0 is the lowest."""

    def __init__(self, width: float, height: float, base: Colour | Image.Image, scale: float = 32):
        """Start from a picture, or from one colour at ``scale`` texels a metre."""
        if isinstance(base, tuple):
            self.image = Image.new("RGBA", (round(width * scale), round(height * scale)), base)
        else:
            self.image = ImageOps.flip(base).convert("RGBA")
        self.width, self.height, self.scale = width, height, scale
        self.draw = ImageDraw.Draw(self.image)

    @cached_property
    def texels(self) -> np.ndarray:
        """The finished panel, packed as RGBA."""
        return np.frombuffer(self.image.tobytes(), "<u4")

    def patch(self, x: float, z: float, width: float, height: float, colour: Colour) -> None:
        s = self.scale
        self.draw.rectangle((x * s, z * s, (x + width) * s, (z + height) * s), colour)

    def spot(self, x: float, z: float, radius: float, colour: Colour) -> None:
        self.draw.circle((x * self.scale, z * self.scale), radius * self.scale, colour)

    def polygon(self, points: list[tuple[float, float]], colour: Colour) -> None:
        self.draw.polygon([(x * self.scale, z * self.scale) for x, z in points], colour)

    def write(self, text: str, x: float, z: float, size: float, ink: Colour) -> None:
        at = (round(x * self.scale), round(z * self.scale))
        self.draw.bitmap(at, _stencil(text, round(size * self.scale)), ink)

    def poster(self, photo: Image.Image, x: float, z: float, width: float, height: float) -> None:
        size = (round(width * self.scale), round(height * self.scale))
        fitted = ImageOps.flip(ImageOps.fit(photo, size, Image.Resampling.NEAREST))
        self.image.paste(fitted, (round(x * self.scale), round(z * self.scale)))


@dataclass(frozen=True)
class Photographs:
    """The photographic material of one side of the split between training and test."""

    days: list[Panel]
    dusk: Panel
    posters: list[Image.Image]
    grass: Panel
    asphalt: Panel
    paving: Panel
    crowns: list[Panel]


def _open(name: str) -> Image.Image:
    package, folder = ("scikit-image", "skimage/data")
    if name in ("china.jpg", "flower.jpg"):  # by danielbuechele, CC BY 2.0
        package, folder = ("scikit-learn", "sklearn/datasets/images")
    with Image.open(str(distribution(package).locate_file(f"{folder}/{name}"))) as photo:
        return photo.convert("RGB")


def _panorama(photo: Image.Image, zenith: Colour) -> Panel:
    """The photograph beside its mirror image, so that it repeats, tinted towards the top."""
    pixels = np.asarray(photo)
    tint = np.linspace(zenith, WHITE, len(pixels))[:, None] / 255
    both = (np.hstack([pixels, pixels[:, ::-1]]) * tint).astype(np.uint8)
    return Panel(both.shape[1] / len(both), 1, Image.fromarray(both))


def _crown(leaves: Image.Image, rng: Random) -> Panel:
    """A tree top: clumps of leaves, lit from above, with holes between them."""
    light = Image.new("L", leaves.size)
    for _ in range(170):
        angle, reach = rng.uniform(0, 2 * np.pi), 48 * rng.random() ** 0.5
        x, y = 64 + reach * np.cos(angle), 64 + reach * np.sin(angle)
        ImageDraw.Draw(light).circle((x, y), rng.uniform(3, 12), int(rng.uniform(190, 255) - y))
    lit, grey = np.asarray(light) / 255, np.asarray(leaves.convert("L")) / 255
    solid = np.asarray(light.point(lambda v: 255 * (v > 0)).reduce(8).resize(light.size, 2)) / 255
    pixels = np.dstack([(lit * (0.3 + grey))[..., None] * (165, 195, 105), solid + grey > 1.15])
    pixels[..., 3] *= 255 * (lit > 0)
    return Panel(1, 1, Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))


@cache
def photographs(test: bool) -> Photographs:
    """Cut the photographs so that no pixel serves both training and test scenes."""

    def half(name: str, dark: Colour, light: Colour) -> Image.Image:
        grey = _open(name).convert("L").crop((0, 256 * test, 512, 256 * test + 256))
        return ImageOps.colorize(grey.reduce(2), dark, light)

    day = _open("china.jpg").crop((375, 0, 640, 340) if test else (0, 0, 375, 340))
    dusk = _open("rocket.jpg").crop((0, 60, 280, 400) if test else (280, 60, 640, 400))
    clouds = half("ihc.png", (70, 130, 215), WHITE).filter(ImageFilter.GaussianBlur(2))
    clouds = clouds.resize((640, 128))
    posters = ("chelsea.png", "flower.jpg") if test else ("coffee.png", "astronaut.png")
    leaves, rng = half("gravel.png", (0, 0, 0), WHITE), Random(test)
    return Photographs(
        [_panorama(day, (130, 185, 250)), _panorama(clouds, (190, 215, 250))],
        _panorama(dusk.point(lambda v: 255 * (v / 255) ** 0.65), WHITE),
        [_open(name).reduce(4) for name in posters],
        Panel(8, 4, half("grass.png", (48, 76, 28), (150, 176, 88))),
        Panel(5, 2.5, half("gravel.png", (108, 108, 112), (158, 157, 156))),
        Panel(5, 2.5, half("brick.png", (205, 196, 182), (110, 104, 98))),
        [_crown(leaves.crop((x, 0, x + 128, 128)), rng) for x in range(0, 128, 24)],
    )
