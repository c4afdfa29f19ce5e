import pickle

import numpy as np
import pytest
from PIL import Image

from esvm_core.data import list_splits, open_dataset, voc
from esvm_core.errors import InputError

BUS = ("bus", (11, 21, 50, 40))


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def devkit(tmp_path, write_voc):
    root = tmp_path / "VOCdevkit" / "VOC2007"
    for name in "abc":
        write_voc(root / "JPEGImages", name, [BUS, ("car", (1, 1, 9, 9), "<pose>Left</pose>")])
    for folder in ("Annotations", "ImageSets/Main", "SegmentationObject"):
        (root / folder).mkdir(parents=True)
    for path in list(root.glob("JPEGImages/*.xml")):
        path.rename(root / "Annotations" / path.name)
    lists = {"train": b"\xef\xbb\xbfb \r\na.png\r\n\r\n", "test": b"c\n", "bus_test": b"c  1\n"}
    for name, text in lists.items():
        (root / "ImageSets" / "Main" / f"{name}.txt").write_bytes(text)
    return root


def test_splits_are_found_from_any_level(devkit):
    for path in (devkit, devkit.parent, devkit.parent.parent):
        assert [sample.name for sample in open_dataset(path, "train")] == ["b", "a"]
    assert len(open_dataset(devkit)) == 3
    assert list_splits(devkit) == ["test", "train"]
    with pytest.raises(InputError, match="no split 'val'; it has: test, train"):
        open_dataset(devkit, "val")


def test_a_split_that_lists_an_unknown_image_is_refused(devkit):
    (devkit / "Annotations" / "c.xml").unlink()
    with pytest.raises(InputError, match="test.txt: .* no c.xml"):
        open_dataset(devkit, "test")


def test_folders_serve_as_splits(tmp_path, write_voc):
    write_voc(tmp_path / "train", "a", [BUS])
    write_voc(tmp_path / "test", "b", [BUS])
    (tmp_path / "results.json").write_text("[]")
    assert [sample.name for sample in open_dataset(tmp_path, "test")] == ["b"]
    with pytest.raises(InputError, match="name a split; it has: train, test"):
        open_dataset(tmp_path)


def test_masks_and_poses_are_attached_and_survive_pickling(devkit):
    numbers = np.zeros((60, 80), np.uint8)
    numbers[20:30, 10:50], numbers[30, 10:50], numbers[:4, :9] = 1, 255, 2
    Image.fromarray(numbers).save(devkit / "SegmentationObject" / "a.png")
    data = pickle.loads(pickle.dumps(open_dataset(devkit)))
    bus, car = (found.attachments() for found in data[0].objects)
    np.testing.assert_array_equal(bus["mask"].pixels, np.repeat([[1], [0]], 10, 0).repeat(40, 1))
    assert "pose" not in bus and car["pose"].value == "left" and car["mask"].pixels.sum() == 36
    assert data[1].objects[0].attachments() == {}
    assert data[0].image().shape == (60, 80, 3)


@pytest.mark.parametrize(
    "stated, box",
    [
        ((11, 21, 50, 40), (10, 20, 50, 40)),
        ((11.7000007, " 21\n", "5e1", 40), (10.7000007, 20, 50, 40)),
        ((0, 0, 50, 40), (0, 0, 50, 40)),
        ((-5, 21, 95, 61), (0, 20, 80, 60)),
    ],
)
def test_boxes_become_half_open_and_stay_inside(tmp_path, write_voc, stated, box):
    write_voc(tmp_path, "a", [("bus", stated)])
    assert open_dataset(tmp_path, "trainval")[0].objects[0].box == pytest.approx(box)


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: b"\xef\xbb\xbf" + xml,
        lambda xml: xml.replace(b"\n", b"\r\n"),
        lambda xml: xml.decode().encode("utf-16"),
        lambda xml: b'\n<?xml version="1.0"?>' + xml,
        lambda xml: xml.replace(b"a.PNG", b"C:\\old\\b.png"),
        lambda xml: xml.replace(b">80<", b">0<").replace(b">60<", b">0<"),
        lambda xml: xml.replace(b"size>", b"other>"),
        lambda xml: xml.replace(b"<name>", b"<difficult>Unspecified</difficult><name>"),
        lambda xml: xml.replace(
            b"<object>", b"<object><part><name>door</name><bndbox><xmin>3</xmin></bndbox></part>"
        ),
    ],
)
def test_untidy_files_read_like_tidy_ones(tmp_path, write_voc, change):
    path = write_voc(tmp_path, "a", [BUS], suffix=".PNG")
    write_voc(tmp_path, "b", pixels=np.zeros((5, 5), np.uint8))
    (tmp_path / "._a.xml").write_bytes(b"\0\5")
    path.write_bytes(change(path.read_bytes()))
    sample, background = open_dataset(tmp_path)
    assert (sample.height, sample.width, background.objects) == (60, 80, ())
    assert [(o.label, o.box, o.difficult) for o in sample.objects] == [
        ("bus", (10, 20, 50, 40), False)
    ]


def test_labels_ignore_case_and_spacing(tmp_path, write_voc):
    labels = ["school  BUS ", "School bus", "School bus", "car"]
    write_voc(tmp_path, "a", [(label, BUS[1], "<difficult>1</difficult>") for label in labels])
    data = open_dataset(tmp_path)
    assert len(data[0].boxes(data.find_label("SCHOOL BUS"))) == 3 and data[0].objects[0].difficult
    with pytest.raises(InputError, match="no label 'tram'; it has: School bus, car"):
        data.find_label("tram")


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("</annotation>", "", "no element found"),
        ("annotation>", "svg>", "not a VOC annotation"),
        (">80<", ">160<", "annotated at 160x60, but a.png is 80x60"),
        ("80</width><height>60", "60</width><height>80", "EXIF"),
        (">11<", ">11,5<", "object 1: <xmin> is not a number: '11,5'"),
        (">11<", ">nan<", "not a number"),
        ("<xmin>11</xmin>", "", "<xmin> is missing"),
        (">bus<", "> <", "<name> is missing"),
        (">11<", ">70<", "negative width"),
        ("21</ymin><xmax>50</xmax><ymax>40", "70</ymin><xmax>50</xmax><ymax>90", "outside"),
    ],
)
def test_a_bad_annotation_is_named(tmp_path, write_voc, old, new, cause):
    edit(write_voc(tmp_path, "a", [BUS]), old, new)
    with pytest.raises(InputError, match=f"a.xml: .*{cause}"):
        open_dataset(tmp_path)


def test_fractional_boxes_are_refused_and_empty_ones_left_out(tmp_path, write_voc):
    write_voc(tmp_path, "a", [("bus", (0.1, 0.2, 0.5, 0.9))])
    with pytest.raises(InputError, match="must be in pixels"):
        open_dataset(tmp_path)
    write_voc(tmp_path, "a", [("bus", (0, 0, 0, 0)), BUS])
    with pytest.warns(UserWarning, match="encloses nothing"):
        assert len(open_dataset(tmp_path)[0].objects) == 1


def test_images_and_annotations_must_pair_up(tmp_path, write_voc):
    write_voc(tmp_path, "a", [BUS])
    write_voc(tmp_path, "b").unlink()
    with pytest.warns(UserWarning, match="left out 1 image.* such as b"):
        assert len(open_dataset(tmp_path)) == 1
    (tmp_path / "a.png").unlink()
    with pytest.raises(InputError, match="a.xml: its image is missing"):
        open_dataset(tmp_path)


def test_a_missing_image_is_not_replaced_by_the_one_in_a_stale_filename(tmp_path, write_voc):
    write_voc(tmp_path, "a")
    edit(write_voc(tmp_path, "b", [BUS]), "b.png", "a.png")
    (tmp_path / "b.png").unlink()
    with pytest.raises(InputError, match="b.xml: its image is missing"):
        open_dataset(tmp_path)


def test_an_oversized_annotation_is_refused(tmp_path, write_voc):
    with write_voc(tmp_path, "a").open("ab") as file:
        file.truncate(voc.MAX_XML_BYTES + 1)
    with pytest.raises(InputError, match="a.xml: .* over the limit"):
        open_dataset(tmp_path)


def test_a_folder_without_annotations_is_refused(tmp_path):
    with pytest.raises(InputError, match="found no VOC XML"):
        open_dataset(tmp_path)
    with pytest.raises(InputError, match="absent: No such file"):
        open_dataset(tmp_path / "absent")


def test_real_voc_has_the_published_number_of_buses(shared):
    for split, buses in [("trainval", 229), ("test", 213)]:
        data = open_dataset(shared / "data" / "voc2007-bus", split)
        assert sum(o.label == "bus" and not o.difficult for s in data for o in s.objects) == buses
