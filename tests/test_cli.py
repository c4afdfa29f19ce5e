import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import esvm_core as esvm
from esvm_core.boxes import iou
from esvm_core.cli import main
from esvm_core.learning import training
from tests.collages import collage, collages

SAMPLE = collage(100)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, write_voc, head_model):
    """Run a command in a folder that holds heads/train, heads/test, head.npz and photo.png."""
    for split, data in [("train", collages(3, 3)), ("test", collages(2, 1, first=100))]:
        for sample in data:
            objects = [(o.label, np.add(o.box, (1, 1, 0, 0))) for o in sample.objects]
            write_voc(tmp_path / "heads" / split, sample.name, objects, sample.image(), ".bmp")
    monkeypatch.chdir(tmp_path)
    shutil.copy(head_model, "head.npz")
    Image.fromarray(SAMPLE.image()).save("photo.png")

    def run(command, *more, status=0):
        assert main([*command.split(), *map(str, more)]) == status
        out, err = capsys.readouterr()
        return out, [line for line in err.splitlines() if not line.startswith("Compiling")]

    return run


def test_train_index_evaluate_and_detect(run, tmp_path):
    assert run("train heads -o new.npz")[1] == ["esvm: 3 exemplars from 6 images saved in new.npz"]
    assert "esvm index" in run("detect new.npz photo.png --method tree", status=1)[1][0]
    run("index new.npz heads --method tree")
    out, err = run(
        "evaluate new.npz heads --method tree --json --coco-results c.json --voc-results v"
    )
    result = json.loads(out)
    assert (result["ap"], result["split"], result["trained_on"], err) == (1, "test", 0, [])
    assert json.loads((tmp_path / "c.json").read_text())[0]["image_id"] == "collage100"
    assert (tmp_path / "v" / "comp3_det_test_head.txt").read_text().startswith("collage100 0.9")
    best = json.loads(run("detect new.npz photo.png --json")[0])[0]
    assert list(best) == ["image", "label", "box", "score", "exemplar", "mirrored"]
    assert iou(np.array([best["box"]]), SAMPLE.boxes("head")) > 0.7


def test_evaluating_on_the_training_images_is_pointed_out(run):
    out, err = run("evaluate head.npz heads/train")
    assert out.splitlines()[-1].split() == ["1.000", "1.000", "3", "head"]
    assert len(err) == 1 and err[0].startswith("esvm: warning: the model was trained on 6 of")


def test_one_bad_image_costs_the_others_nothing(run, tmp_path):
    (tmp_path / "cut.png").write_bytes((tmp_path / "photo.png").read_bytes()[:999])
    out, err = run("detect head.npz cut.png photo.png gone.jpg heads/test --json", status=1)
    assert {row["image"][-9:] for row in json.loads(out)} >= {"photo.png", "ge101.bmp"}
    assert [line.split(": ")[2] for line in err] == ["cut.png", "gone.jpg"]


def test_drawings_and_masks_of_images_with_one_name_are_all_kept(run, tmp_path):
    Image.new("RGB", (90, 70)).save("photo.jpg")
    run("detect head.npz photo.png photo.jpg --draw out --masks out --data heads")
    kinds = ("boxes", "exemplars", "head-mask")
    names = {f"{stem}-{kind}.png" for stem in ("photo", "photo-2") for kind in kinds}
    assert {path.name for path in (tmp_path / "out").iterdir()} == names
    x1, y1, x2, y2 = SAMPLE.objects[0].box
    mask = np.array(Image.open("out/photo-head-mask.png")) > 0
    detector = esvm.load("head.npz")
    expected = esvm.transfer.segment(detector, detector.detect("photo.png"), mask.shape)
    assert np.array_equal(mask, expected) and mask[y1:y2, x1:x2].mean() > 0.8
    assert Image.open("out/photo-2-head-mask.png").getextrema() == (0, 0)
    assert (np.array(Image.open("out/photo-boxes.png")) != SAMPLE.image()).any()


@pytest.mark.parametrize(
    "command, cause",
    [
        ("train heads -o nowhere/new.npz", "cannot write nowhere/new.npz"),
        ("train heads -o new.npz --label hat", "no label 'hat'; it has: head"),
        ("train heads -o new.npz --split val", "no split 'val'"),
        ("train heads -o new.npz --method fast", "no method 'fast'"),
        ("train absent -o new.npz", "absent: No such file"),
        ("detect photo.png head.npz", "photo.png: not a model"),
        ("detect head.npz photo.png --draw photo.png", "cannot write to photo.png"),
        ("evaluate head.npz heads --coco-results nowhere/c.json", "cannot write"),
    ],
)
def test_mistakes_get_one_line_before_the_long_work(run, monkeypatch, command, cause):
    monkeypatch.setattr(training, "prepare", lambda *_, **__: pytest.fail("it trained"))
    out, err = run(command, status=1)
    assert out == "" and len(err) == 1 and cause in err[0]


def test_ctrl_c_while_saving_leaves_the_earlier_model(run, tmp_path, monkeypatch, head_model):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(np.lib.format, "write_array", interrupt)
    assert run("train heads -o head.npz", status=130)[1] == ["esvm: interrupted"]
    assert (tmp_path / "head.npz").read_bytes() == head_model.read_bytes()
    assert not list(tmp_path.glob(".*"))


def test_a_full_disk_leaves_the_earlier_model(run, tmp_path, head_model):
    pytest.importorskip("resource")
    run("train heads -o new.npz")  # so that no kernel is left to compile under the limit
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"
    script = f"import sys; from esvm_core.cli import main; {limit}; sys.exit(main())"
    command = [sys.executable, "-c", script, "train", "heads", "-o", "head.npz"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        1,
        "esvm: error: cannot write head.npz: File too large\n",
    )
    assert (tmp_path / "head.npz").read_bytes() == head_model.read_bytes()


@pytest.mark.slow
def test_a_bus_detector_on_real_photographs(shared, run):
    voc = shared / "data" / "voc2007-bus" / "VOC2007"
    run("train --label bus -o bus.npz", voc)
    assert len(esvm.load("bus.npz").exemplars) == 229
    result = json.loads(run("evaluate --json bus.npz", voc)[0])
    assert (result["images"], result["trained_on"]) == (431, 0)
    assert result["ap"] >= 0.52
