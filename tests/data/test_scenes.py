import pickle
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import binary_dilation

from esvm_core.boxes import intersection
from esvm_core.data.scenes import _sample, scenes
from esvm_core.data.scenes.raster import SKY_SIZE, STYLE, rasterise
from esvm_core.data.scenes.textures import photographs
from esvm_core.errors import InputError

VEHICLES = ["bicycle", "bus", "car", "motorbike"]


@pytest.fixture(scope="module")
def objects():
    """(sample, annotation, attachments) for every object of 80 scenes."""
    return [(s, o, o.attachments()) for s in scenes(count=80) for o in s.objects]


def test_the_rasteriser_agrees_with_ray_casting():
    rng, size, count = np.random.default_rng(0), 48, 12
    corners = rng.uniform(0, 1, (count, 3, 5))
    corners[..., :3] = rng.uniform((-60, -60, -2), (240, 240, 6), (count, 3, 3))  # some behind us
    styles = np.zeros(count, STYLE)
    styles["tint"], styles["rows"], styles["columns"] = 256, 4, 4
    styles["owner"] = np.arange(1, count + 1)
    texels = np.arange(16, dtype="u4") | 0xFF000000
    texels[5] = 0  # a hole
    buffers = tuple(np.zeros((size, size), t) for t in ("u4", "f4", "u1", "u1", "u4"))
    sky = np.frombuffer(bytes(4 * SKY_SIZE**2), "u4").reshape(SKY_SIZE, SKY_SIZE)
    rasterise(corners, styles, texels, sky, buffers)

    y, x = np.indices((size, size)).reshape(2, -1)
    weights = np.linalg.solve(
        corners[..., :3].transpose(0, 2, 1), np.stack([x, y, x * 0 + 1])[None]
    )
    near = weights.sum(axis=1)
    u, v = (corners[..., 3:].transpose(0, 2, 1) @ weights / near[:, None] * 4).swapaxes(0, 1) // 1
    hit = (weights > 0).all(axis=1) & (4 * v + u != 5)
    first, seen = (near * hit).argmax(axis=0), hit.any(axis=0)
    colour, _, owners, _, outlines = (buffer.ravel() for buffer in buffers)
    assert seen.mean() > 0.5
    assert (owners == (first + 1) * seen).mean() > 0.998
    assert (colour == (4 * v + u)[first, np.arange(size**2)] * seen).mean() > 0.998
    assert (outlines == (hit.T @ 2 ** styles["owner"].astype(int))).mean() > 0.998


def test_splits_share_no_name_and_no_picture():
    train, val, test = (scenes(split, 6) for split in ("train", "val", "test"))
    everything = [*train, *val, *test, *scenes("test", 6, seed=1)]
    assert len({s.name for s in everything}) == len({s.image().tobytes() for s in everything}) == 24
    assert {s.name for s in scenes("trainval", 12)} == {s.name for s in (*train, *val)}


def test_training_and_test_share_no_row_of_a_photograph():
    def rows(test):
        photos = photographs(test)
        panels = [*photos.days, photos.dusk, photos.grass, photos.asphalt, photos.paving]
        images = [panel.image for panel in panels] + photos.posters
        return {row.tobytes() for image in images for row in np.asarray(image)}

    assert not rows(False) & rows(True)


def test_another_process_renders_the_same_pixels():
    code = "from esvm_core.data.scenes import scenes; import zlib; "
    code += "print(zlib.crc32(scenes('val', 3)[2].image()))"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert int(printed) == zlib.crc32(scenes("val", 3)[2].image())


def test_threads_render_the_same_pixels():
    with ThreadPoolExecutor(4) as pool:
        fresh = list(pool.map(lambda i: _sample.__wrapped__("train", 0, i), range(12)))
    for one, other in zip(fresh, scenes("train", 12), strict=True):
        assert np.array_equal(one.image(), other.image())


def test_samples_survive_pickling_and_cannot_be_spoilt():
    sample = scenes().containing("bus")[0]
    copy = pickle.loads(pickle.dumps(sample))
    assert copy.image().shape == (sample.height, sample.width, 3)
    assert np.array_equal(copy.image(), sample.image())
    with pytest.raises(ValueError, match="read-only"):
        sample.image()[0] = 0
    bus = next(o for o in sample.objects if o.label == "bus")
    bus.attachments()["faces"].pixels[:] = 0
    assert bus.attachments()["faces"].pixels.any()


@pytest.mark.parametrize("label", VEHICLES)
def test_each_class_has_exemplars_and_negative_images(label):
    data = scenes()
    assert 60 <= sum(o.label == label and not o.difficult for s in data for o in s.objects) <= 90
    assert len(data.containing(label)) < len(data) / 2


def test_boxes_are_tight_round_masks_that_lie_on_the_mesh(objects):
    for sample, annotation, attached in objects:
        x1, y1, x2, y2 = map(int, annotation.box)
        mask, mesh = attached["mask"].pixels, attached["mesh"]
        assert 0 <= x1 < x2 <= sample.width and 0 <= y1 < y2 <= sample.height
        assert mask.shape == (y2 - y1, x2 - x1)
        assert mask[0].any() and mask[-1].any() and mask[:, 0].any() and mask[:, -1].any()
        outline = Image.new("1", (sample.width, sample.height))
        draw = ImageDraw.Draw(outline)
        for triangle in mesh.vertices[mesh.triangles, :2].reshape(-1, 6).tolist():
            draw.polygon(triangle, 1)
        outline = np.asarray(outline)
        assert binary_dilation(outline, np.ones((3, 3)))[y1:y2, x1:x2][mask].all()
        if annotation.label in ("bus", "car"):  # solid, so the outline tells how much is hidden
            shown = mask.sum() / outline.sum()
            assert shown > 0.5 or annotation.difficult
            assert np.array_equal(attached["faces"].pixels > 0, mask)


def test_faces_pose_and_yaw_agree(objects):
    checked = set()
    for _, annotation, attached in objects:
        yaw = attached["yaw"].degrees
        if annotation.label == "bus" and not annotation.difficult and 30 < abs(yaw) < 65:
            faces, pose = attached["faces"], attached["pose"].value
            columns = {name: np.nonzero(faces.pixels == k)[1] for k, name in enumerate(faces.names)}
            # A bus that heads for the picture's right shows its right side, left of its front.
            assert pose == ("right" if yaw > 0 else "left")
            assert len(columns[pose]) > 5 * len(columns["left" if yaw > 0 else "right"])
            assert (columns["front"].mean() - columns[pose].mean()) * yaw > 0
            x, _, depth = attached["mesh"].vertices.T
            assert np.corrcoef(x, depth)[0, 1] * yaw < 0
            checked.add(pose)
    assert checked == {"left", "right"}


def test_riders_are_people_on_their_machines(objects):
    ridden = []
    for sample, annotation, attached in objects:
        assert ("rider" in attached) == (annotation.label in ("bicycle", "motorbike"))
        if "rider" in attached:
            ridden.append(len(attached["rider"].xyxy))
            for box in attached["rider"].xyxy:
                assert box.tolist() in sample.boxes("person").tolist()
                assert intersection(box[None], np.array([annotation.box])) > 0
    assert 0.3 < np.mean(ridden) < 0.8


@pytest.mark.parametrize(
    "bad", [{"split": "dev"}, {"count": -1}, {"count": 2.5}, {"count": 10**6}, {"seed": None}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        scenes(**bad)
