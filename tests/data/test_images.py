import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from esvm_core.data.images import as_image, as_pixels, fingerprint, image_size, read_image
from esvm_core.errors import InputError

RGB = np.random.default_rng(0).integers(256, size=(12, 20, 3), dtype=np.uint8)
GREY = RGB[:, :, 0]


def test_an_array_in_the_right_form_is_not_copied():
    assert as_image(RGB) is RGB


@pytest.mark.parametrize(
    "form",
    [
        RGB / 255,
        (RGB / 255).astype(np.float16),
        RGB.astype(np.uint16) * 257,
        (RGB.astype(np.uint16) * 257).astype(">u2"),
        RGB.astype(int),
        np.asfortranarray(RGB),
        RGB[::-1].copy()[::-1],
        np.dstack([RGB, np.full_like(GREY, 255)]),
        np.dstack([RGB / 255, np.ones(GREY.shape)]),
        Image.fromarray(RGB),
    ],
)
def test_every_form_of_a_picture_gives_the_same_pixels(form):
    image = as_image(form)
    assert image.dtype == np.uint8 and image.flags.c_contiguous
    np.testing.assert_array_equal(image, RGB)


@pytest.mark.parametrize(
    "name, picture, expected",
    [
        ("Übergröße 猫.PNG", Image.fromarray(RGB), RGB),
        ("alpha.png", Image.fromarray(RGB).convert("RGBA"), RGB),
        ("cmyk.tif", Image.fromarray(RGB).convert("CMYK"), RGB),
        ("grey.png", Image.fromarray(GREY), np.dstack([GREY] * 3)),
        ("palette.png", Image.fromarray(GREY).convert("P"), np.dstack([GREY] * 3)),
        ("bits.png", Image.fromarray(GREY > 99), np.dstack([(GREY > 99) * 255] * 3)),
        *(
            (f"deep.{kind}", Image.fromarray(GREY.astype(np.uint16) * 257), np.dstack([GREY] * 3))
            for kind in ("png", "tif", "pgm")
        ),
    ],
)
def test_every_kind_of_file_gives_the_same_pixels(tmp_path, name, picture, expected):
    picture.save(tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name), expected)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation, turns", [(3, 2), (6, 1), (8, -1)])
def test_exif_rotation_is_applied(tmp_path, suffix, orientation, turns):
    upright = np.zeros((16, 32, 3), np.uint8)
    upright[:8, :8] = 255
    exif, path = Image.Exif(), tmp_path / f"turned.{suffix}"
    exif[0x112] = orientation
    Image.fromarray(np.rot90(upright, turns)).save(path, exif=exif)
    assert image_size(path) == (16, 32)
    np.testing.assert_array_equal(read_image(path) > 127, upright > 127)


def test_transparent_pixels_are_white():
    picture = np.array([[[10, 20, 30, 0], [0, 0, 0, 51], [1, 2, 3, 255]]], np.uint8)
    assert as_image(picture).tolist() == [[[255] * 3, [204] * 3, [1, 2, 3]]]


def test_floats_keep_their_precision():
    assert as_pixels(np.full((2, 2), 0.5))[0, 0].tolist() == [127.5] * 3


@pytest.mark.parametrize(
    "array, cause",
    [
        (RGB.astype(float), "divide by 255"),
        (RGB / 127.5 - 1, "must be 0 to 1"),
        (RGB.astype(np.uint16), "use uint8"),
        (RGB.astype(int) * 257, "convert it"),
        (np.full((4, 4), np.nan), "NaN"),
        (RGB.transpose(2, 0, 1), r"not \(3, 12, 20\)"),
        (np.zeros((0, 4, 3), np.uint8), "no pixels"),
        (np.dstack([RGB, GREY * 0]), "transparent"),
        (np.full((2, 2), "a"), "holds numbers"),
        (np.broadcast_to(np.uint8(0), (10_000, 10_000, 3)), "over the limit"),
    ],
)
def test_an_ambiguous_array_is_refused(array, cause):
    with pytest.raises(InputError, match=cause):
        as_image(array)


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "webp"])
@pytest.mark.parametrize("kept", [0, 0.05, 0.9])
def test_a_truncated_file_is_named(tmp_path, suffix, kept):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(np.tile(RGB, (4, 4, 1))).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"^.*cut\.{suffix}: .+$"):
        read_image(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="absent.jpg: No such file"):
        read_image(tmp_path / "absent.jpg")


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    path = tmp_path / "huge.png"
    Image.new("L", (1, 1)).save(path)
    header, data = b"IHDR" + struct.pack(">II5B", side, side, 8, 0, 0, 0, 0), path.read_bytes()
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(InputError, match="huge.png: .* over the limit"):
        read_image(path)


def test_fingerprints_follow_the_pixels():
    assert fingerprint(RGB) == fingerprint(RGB.copy()) != fingerprint(255 - RGB)
