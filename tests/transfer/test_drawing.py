import numpy as np
from PIL import Image

from esvm_core.data import Annotation, Dataset, Sample
from esvm_core.transfer import Mask, Mesh, Tag
from esvm_core.transfer.drawing import CAPTION, TILE, closeup, draw_pairs, overlay
from tests.transfer.builders import BOX, detections, detector_with, one_of_each

BLUE = np.full((90, 120, 3), (0, 0, 255), np.uint8)
FOUND = detections([(20, 20, 100, 60)], mirrored=True)
LEFT, RIGHT = (TILE[1] // 2, TILE[0] // 4), (TILE[1] // 2, 3 * TILE[0] // 4)


def training_set(box):
    image = np.zeros((60, 60, 3), np.uint8)
    image[:, :30, 0] = 255
    return Dataset((Sample("bus-0", 60, 60, (Annotation("bus", box),), lambda: image),))


def test_the_exemplar_is_shown_mirrored_beside_its_transferred_mask():
    detector = detector_with(bus=[{"mask": Mask([[1, 0]])}])
    sheet = np.array(draw_pairs(BLUE, detector, FOUND, training_set(BOX)))
    assert (sheet[LEFT].tolist(), sheet[RIGHT].tolist()) == ([0, 0, 0], [255, 0, 0])
    detection = sheet[:, -TILE[0] :]
    assert detection[LEFT].tolist() == [0, 0, 255]
    assert detection[RIGHT][0] > 100


def test_without_its_image_an_exemplar_shows_its_mask_or_glyphs():
    detector = detector_with(bus=[{"mask": Mask([[1, 0]])}])
    sheet = np.array(draw_pairs(BLUE, detector, FOUND))
    assert sheet[RIGHT].max() < 100 < sheet[LEFT].min()
    stranger = training_set((0, 0, 9, 9))  # another image of the same name
    assert (np.array(draw_pairs(BLUE, detector, FOUND, stranger)) == sheet).all()
    glyphs = np.array(draw_pairs(BLUE, detector_with(bus=[{}]), FOUND))[80:160, 80:240]
    assert glyphs.min() < 20 and glyphs.max() > 150


def test_every_kind_draws_and_rows_match_detections():
    detector = detector_with(bus=[one_of_each() | {"note": Tag("a\nb" * 500)}])
    found = detections([(-500, -50, 900, 700), (5, 5, 6, 6)])
    assert draw_pairs(BLUE, detector, found).height == 2 * (TILE[1] + CAPTION)
    assert draw_pairs(BLUE, detector, found[:0]).height == CAPTION
    for name, attachment in one_of_each().items():
        changed = (np.array(overlay(Image.fromarray(BLUE), attachment, BOX)) != BLUE).any()
        assert changed == (name not in ("pose", "yaw"))


def test_the_nearer_triangle_hides_the_farther():
    vertices = [[0, 0, 0], [80, 0, 0], [0, 80, 0], [0, 0, 5], [80, 0, 90], [0, 80, 5]]

    def drawn(*triangles):
        return overlay(Image.fromarray(BLUE), Mesh(vertices, triangles), BOX)

    near, far = (0, 1, 2), (3, 4, 5)
    assert drawn(near, far) == drawn(far, near) == drawn(near) != drawn(far)


def test_a_mirrored_closeup_keeps_the_mask_on_an_object_at_the_edge():
    image = np.zeros((100, 100, 3), np.uint8)
    image[40:60, :20] = 255
    picture, box = Image.fromarray(image), (0, 40, 20, 60)
    plain = np.array(closeup(picture, box, mirrored=True))[..., 0] > 128
    masked = np.array(closeup(picture, box, [Mask([[1]])], mirrored=True))[..., 0] > 128
    assert plain[120, -1] and np.mean(plain != masked) < 0.02
