"""Images and data sets of the kinds that break detectors, all with default settings."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import esvm_core as esvm
from esvm_core.boxes import iou
from tests.collages import collage, collages


def assert_finds(detector, image, box):
    for method in ("exhaustive", "beam"):
        found = detector.detect(image, method)
        assert len(found) and iou(found.boxes[:1], np.array([box])) > 0.5, method
        assert found.scores[0] > 0.5, method


def assert_sensible(detector, **options):
    """In new images it ranks the heads first, is confident of one, and not of a cat's face."""
    fresh = collages(3, 3, first=100, **options)
    assert_finds(detector, fresh[0].image(), fresh[0].objects[0].box)
    assert esvm.evaluate(detector, fresh).ap == 1
    assert (detector.detect(collage(101, **options | {"head": None}).image()).scores < 0.5).all()


def assert_same(first, second):
    for column in ("boxes", "scores", "exemplars", "mirrored"):
        np.testing.assert_array_equal(getattr(first, column), getattr(second, column))


@pytest.fixture(scope="module")
def detector(head_model):
    return esvm.load(head_model)


@pytest.mark.parametrize("method", esvm.METHODS)
def test_images_of_any_shape_give_boxes_inside_them(detector, method):
    random = np.random.default_rng(0)
    shapes = [(193, 16), (16, 193), (101, 77), (1, 1), (1, 900), *random.integers(1, 150, (12, 2))]
    for height, width in shapes:
        found = detector.detect(random.integers(256, size=(height, width), dtype=np.uint8), method)
        assert (found.boxes >= 0).all() and (found.boxes[:, 2:] <= (width, height)).all()
        assert np.isfinite(found.scores).all()
        assert found.boxes.shape == (0, 4) or min(height, width) > 16


@pytest.mark.parametrize(
    "head, size",
    [((17, 51), (120, 100)), ((30, 30), (120, 100))],
    ids=["17x51", "30x30"],
)
def test_objects_of_odd_shapes_are_learned(head, size):
    assert_sensible(esvm.train(collages(3, 3, head=head, size=size), "head"), head=head, size=size)


def test_a_sliver_trains_and_is_found_where_it_was():
    data = collages(3, 3, head=(771, 61), size=(820, 140))
    detector = esvm.train(data, "head")
    assert len(detector.exemplars) == 3
    assert iou(detector.detect(data[0].image()).boxes[:1], data[0].boxes("head")) > 0.5


def test_an_object_that_fills_a_large_photograph_is_found(detector):
    image = collage(100, head=(150, 170), size=(150, 170)).image()
    large = Image.fromarray(image).resize((3000, 4000), Image.Resampling.BILINEAR)
    assert iou(detector.detect(large).boxes[:1], np.array([[0, 0, 3000, 4000]])) > 0.5


def test_an_exemplar_is_found_in_its_tight_crop_and_at_half_size():
    data = collages(2, 2, head=(210, 240), size=(320, 300))
    detector, image, box = esvm.train(data, "head"), data[0].image(), data[0].objects[0].box
    assert_finds(detector, image[box[1] : box[3], box[0] : box[2]], (0, 0, 210, 240))
    assert_finds(detector, Image.fromarray(image).reduce(2), np.divide(box, 2))


@pytest.mark.parametrize(
    "positives, negatives, blank",
    [(6, 0, False), (1, 5, False), (2, 2, True), (1, 0, False)],
    ids=["class in every image", "one exemplar", "no hard negative", "too small to calibrate"],
)
def test_thin_data_sets_give_sensible_detectors(positives, negatives, blank):
    assert_sensible(esvm.train(collages(positives, negatives, blank=blank), "head"))


def test_every_form_of_a_picture_gives_the_same_detections(detector, tmp_path):
    image = collage(100).image()
    expected, exif = detector.detect(image), Image.Exif()
    exif[0x112] = 6
    Image.fromarray(np.rot90(image)).save(tmp_path / "tourné.PNG", exif=exif)
    Image.fromarray(image).convert("CMYK").save(tmp_path / "print.tif")
    forms = [image / 255, image.astype(np.uint16) * 257, np.asfortranarray(image)]
    assert len(expected)
    for form in [*forms, Image.fromarray(image).convert("RGBA"), *tmp_path.iterdir()]:
        assert_same(detector.detect(form), expected)


def test_threads_may_share_a_freshly_loaded_detector(detector, head_model):
    jobs = [(collage(100 + i).image(), method) for method in esvm.METHODS for i in range(4)]
    fresh = esvm.load(head_model)
    with ThreadPoolExecutor(8) as pool:
        for job, found in zip(jobs, pool.map(fresh.detect, *zip(*jobs, strict=True)), strict=True):
            assert_same(found, detector.detect(*job))


def test_threads_may_train_at_once(tmp_path):
    def train_and_save(_):
        esvm.train(collages(2, 2), "head", progress=False).save(tmp_path / "head.npz")
        return (tmp_path / "head.npz").read_bytes()

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(train_and_save, range(3))) == {train_and_save(None)}
