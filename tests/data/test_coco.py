import json
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from esvm_core.data import open_dataset, write_coco_results, write_voc_results
from esvm_core.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


@pytest.fixture
def coco():
    bus = {"image_id": 70, "category_id": 6, "bbox": [2, 1, 4, 3], "area": 12, "iscrowd": 0}
    return {
        "info": {},
        "images": [
            {"id": 70, "file_name": "a b.png", "width": 8, "height": 6},
            {"id": 0, "file_name": "old\\c.png", "width": 8, "height": 6},
        ],
        "categories": [{"id": 6, "name": "city/bus"}, {"id": 90, "name": "unused"}],
        "annotations": [{"id": 500, **bus}],
    }


@pytest.fixture
def save(tmp_path):
    def save(coco, file="coco.json", images="."):
        for folder in (tmp_path / images, (tmp_path / file).parent):
            folder.mkdir(exist_ok=True)
        for name in ("a b.png", "c.png"):
            Image.new("RGB", (8, 6)).save(tmp_path / images / name)
        (tmp_path / file).write_text(json.dumps(coco), encoding="utf-8-sig")
        return tmp_path / file

    return save


@pytest.mark.parametrize(
    "file, images",
    [("coco.json", "."), ("coco.json", "images"), ("annotations/instances_val.json", "val")],
)
def test_the_usual_layouts_are_read(tmp_path, coco, save, file, images):
    for path in (save(coco, file, images), tmp_path):
        first, second = pickle.loads(pickle.dumps(open_dataset(path, "test")))
        assert [(o.label, o.box) for o in first.objects] == [("city/bus", (2, 1, 6, 4))]
        assert (second.name, second.objects, second.image().shape) == ("c", (), (6, 8, 3))


def test_several_files_are_splits(tmp_path, coco, save):
    save(coco, "annotations/instances_train.json")
    save({**coco, "annotations": []}, "annotations/instances_val.json")
    save({}, "annotations/captions_val.json")
    assert [open_dataset(tmp_path, s).labels for s in ("train", "val")] == [["city/bus"], []]


def test_polygons_and_both_kinds_of_run_lengths_give_one_mask(coco, save):
    pixels = np.zeros((6, 8), np.uint8, order="F")
    pixels[1:4, 2:4] = 1
    outlines = [
        [[2, 1, 4, 1, 4, 4, 2, 4], [1, 1, 2, 2]],
        {"size": [6, 8], "counts": [13, 3, 3, 3, 26]},
        {"size": [6, 8], "counts": rle.encode(pixels)["counts"].decode()},
    ]
    for outline in outlines:
        coco["annotations"][0].update(segmentation=outline, iscrowd=isinstance(outline, dict))
        (found,) = open_dataset(save(coco))[0].objects
        assert found.attachments()["mask"].pixels.tolist() == [[True, True, False, False]] * 3
        assert found.difficult == isinstance(outline, dict)


@pytest.mark.parametrize(
    "section, change, cause",
    [
        ("annotations", {"image_id": 3}, "annotation 500: there is no image 3"),
        ("annotations", {"category_id": 3}, "there is no category 3"),
        ("annotations", {"bbox": [1, 2]}, "bbox must be"),
        ("annotations", {"bbox": [0.1, 0.1, 0.5, 0.5]}, "in pixels"),
        ("annotations", {"segmentation": {"size": [9, 9], "counts": [81]}}, "mask's size"),
        ("annotations", {"segmentation": {"size": [6, 8], "counts": [9, 99]}}, "do not add up"),
        ("annotations", {"segmentation": [[0, 0, 1e9, 0, 1, 1]]}, "far outside"),
        ("categories", {"name": None}, "the name of category 6 is missing"),
        ("categories", {"name": "\x1b[2Jbus"}, "control character"),
        ("images", {"width": 16}, "image 70: annotated at 16x6"),
        ("images", {"file_name": "gone.png"}, "gone.png is missing"),
        ("images", {"id": 0}, "two images have the same id"),
    ],
)
def test_a_bad_entry_is_named_when_the_file_is_opened(coco, save, section, change, cause):
    coco[section][0].update(change)
    with pytest.raises(InputError, match=f"coco.json: .*{cause}"):
        open_dataset(save(coco))


@pytest.mark.parametrize("text, cause", [('{"images": [', "not valid JSON"), ("[]", "not a COCO")])
def test_other_files_are_refused(tmp_path, text, cause):
    (tmp_path / "x.json").write_text(text)
    with pytest.raises(InputError, match=f"x.json: {cause}"):
        open_dataset(tmp_path / "x.json")


DETECTIONS = [
    SimpleNamespace(boxes=np.array([[2.0, 1, 6, 4]]), scores=[0.75], labels=["City/Bus"]),
    SimpleNamespace(boxes=np.array([[0.0, 0, 3, 3]]), scores=[0.25], labels=["City/Bus"]),
]


def test_pycocotools_scores_our_results(tmp_path, coco, save):
    write_coco_results(tmp_path / "found.json", open_dataset(save(coco)), DETECTIONS)
    truth = COCO()
    truth.dataset = coco
    truth.createIndex()
    judge = COCOeval(truth, truth.loadRes(str(tmp_path / "found.json")), "bbox")
    for step in (judge.evaluate, judge.accumulate, judge.summarize):
        step()
    assert judge.stats[0] == pytest.approx(1)


def test_devkit_results_count_from_one(tmp_path, coco, save):
    write_voc_results(tmp_path / "out", open_dataset(save(coco)), DETECTIONS, ["car"])
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {
        "comp3_det_test_car.txt": "",
        "comp3_det_test_City%2FBus.txt": (
            "a%20b 0.75 3.00 2.00 6.00 4.00\nc 0.25 1.00 1.00 3.00 3.00\n"
        ),
    }
