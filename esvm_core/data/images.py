"""Turn any picture that a user has into the one layout that the kernels read."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from esvm_core.errors import InputError
from esvm_core.files import FilePath, blame

MAX_PIXELS = 80_000_000
# Named one by one because Pillow hands some other formats to outside programs.
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM")
SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".ppm", ".pgm"}

ImageLike = np.ndarray | Image.Image | str | os.PathLike


def read_image(path: FilePath) -> np.ndarray:
    """Decode an image file to (height, width, 3) uint8, turned upright as its EXIF tag asks."""
    return as_image(path)


def as_image(image: ImageLike) -> np.ndarray:
    """Convert a picture to C-contiguous (height, width, 3) uint8.

    Parameters
    ----------
    image : array, Pillow image or path
        An array is (height, width) or (height, width, channels), with grey or RGB channels and
        perhaps alpha, which is laid over white. It holds uint8, uint16, or floats from 0 to 1.

    Returns
    -------
    ndarray
        The array itself, if it has that form already.
    """
    pixels = as_pixels(image)
    return pixels if pixels.dtype == np.uint8 else np.rint(pixels).astype(np.uint8)


def as_pixels(image: ImageLike) -> np.ndarray:
    """Like `as_image`, but float and 16-bit pictures stay unrounded: float32 from 0 to 255."""
    if isinstance(image, str | os.PathLike):
        with open_image(image) as opened:
            return as_pixels(opened)
    pixels = _decode(image) if isinstance(image, Image.Image) else np.asarray(image)
    if pixels.ndim == 2:
        pixels = pixels[:, :, None]
    if pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4:
        raise InputError(
            f"an image is (height, width) or (height, width, 1 to 4 channels), not {pixels.shape}"
        )
    _check_size(*pixels.shape[:2])
    pixels = _scale_to_255(pixels)
    if pixels.shape[2] in (2, 4):
        pixels = _over_white(pixels[:, :, :-1], pixels[:, :, -1:])
    if pixels.shape[2] == 1:
        pixels = pixels.repeat(3, axis=2)
    return np.ascontiguousarray(pixels)


@contextmanager
def open_image(path: FilePath) -> Iterator[Image.Image]:
    """Open an image without decoding it. Any failure inside the block names the file."""
    with blame(path, SyntaxError, EOFError):
        try:
            image = Image.open(path, formats=FORMATS)
        except UnidentifiedImageError:
            raise InputError(f"damaged, or not one of {', '.join(FORMATS)}") from None
        except Image.DecompressionBombError:
            raise InputError(f"the image is over the limit of {MAX_PIXELS:,} pixels") from None
        with image:
            _check_size(image.height, image.width)
            yield image


def image_size(path: FilePath) -> tuple[int, int]:
    """The (height, width) of the upright image, from its header alone."""
    with open_image(path) as image:
        # PNG's own getexif would decode the pixels, and TIFF's size is upright already.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
        if orientation in (5, 6, 7, 8) and image.format != "TIFF":
            return image.width, image.height
        return image.height, image.width


def fingerprint(image: np.ndarray) -> int:
    """A 63-bit hash by which a model knows a training image again, whatever its file is called."""
    digest = hashlib.sha256(repr(image.shape).encode() + image[::8].tobytes()).digest()
    return int.from_bytes(digest[:8]) >> 1


def _check_size(height: int, width: int) -> None:
    if height * width == 0:
        raise InputError("the image has no pixels")
    if height * width > MAX_PIXELS:
        raise InputError(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels")


def _decode(image: Image.Image) -> np.ndarray:
    _check_size(image.height, image.width)
    image.load()
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode == "I":  # how Pillow holds some 16-bit files
        pixels = np.array(image)
        return pixels.astype(np.uint16) if pixels.min() >= 0 and pixels.max() < 2**16 else pixels
    if image.mode.startswith(("I;16", "F")):  # Pillow's conversion to RGB would clip these
        return np.array(image)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return np.array(image if image.mode == mode else image.convert(mode))


def _scale_to_255(pixels: np.ndarray) -> np.ndarray:
    """The type of an array says what white is. Values that contradict it are refused."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind not in "buif":
        raise InputError(f"an image holds numbers, not {pixels.dtype}")
    if pixels.dtype.kind == "b":
        return pixels * np.uint8(255)
    low, high = pixels.min(), pixels.max()
    found = f"the {pixels.dtype.name} image runs from {low:g} to {high:g}"
    if pixels.dtype.kind == "f":
        if not np.isfinite([low, high]).all():
            raise InputError("the image holds NaN or infinite values")
        if low < -0.25 or high > 1.25:  # cubic resampling overshoots by about this much
            raise InputError(f"{found}, but floats must be 0 to 1; if white is 255, divide by 255")
        return pixels.clip(0, 1).astype(np.float32) * np.float32(255)
    if pixels.dtype.name == "uint16":
        if 0 < high <= 255:
            raise InputError(f"{found}, which is black in 16 bits; if white is 255, use uint8")
        return pixels.astype(np.float32) / np.float32(257)
    if low < 0 or high > 255:
        raise InputError(f"{found}; convert it to uint8, uint16, or floats from 0 to 1")
    return pixels.astype(np.uint8)


def _over_white(colour: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    if alpha.min() == 255:
        return colour
    if alpha.max() == 0:
        raise InputError("the image is wholly transparent; drop its last channel if not alpha")
    blended = 255 - (255 - colour) * (alpha / np.float32(255))
    return np.rint(blended).astype(np.uint8) if colour.dtype == np.uint8 else blended
