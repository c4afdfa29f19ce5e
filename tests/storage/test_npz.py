import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import esvm_core as esvm
from esvm_core.storage import npz
from tests.collages import collage, collages


def rewrite(source, path, change):
    arrays = dict(np.load(source))
    change(arrays)
    np.savez(path, **arrays)
    return path


def test_a_loaded_model_answers_exactly_as_the_trained_one(tmp_path):
    methods, image = ["exhaustive", "beam", "vq-tree-flip-rej"], collage(100).image()
    heads = esvm.train(collages(3, 3), "head", methods=methods, upsample=1.5)
    heads.ensembles[0].templates.weights[0, 6, 6, 0] = 0.0123456  # too fine for float16
    heads.save(tmp_path / "any name")
    loaded = esvm.load(tmp_path / "any name")
    assert (loaded.methods, loaded.upsample) == (heads.methods, 1.5)
    np.testing.assert_array_equal(loaded.trained_on, heads.trained_on)
    np.testing.assert_array_equal(loaded.weights(0), heads.weights(0))
    for ours, theirs in zip(loaded.exemplars, heads.exemplars, strict=True):
        assert (ours.label, ours.source, ours.box) == (theirs.label, theirs.source, theirs.box)
        assert ours.attachments["mask"].pixels.shape == (2, 2)
    for method in methods:
        for pooling in ("default", "paper", "platt"):
            ours, theirs = (d.detect(image, method, pooling) for d in (loaded, heads))
            assert len(ours) and ours.scores.tolist() == theirs.scores.tolist()
            np.testing.assert_array_equal(ours.boxes, theirs.boxes)


def test_a_file_of_format_1_keeps_its_meaning():
    """Never write this file again: it stands for the models that users have saved."""
    detector = esvm.load(Path(__file__).with_name("format-1.npz"))
    assert detector.methods == ["exhaustive", "vq-tree-flip-rej", "beam"]
    assert [(e.label, e.source) for e in detector.exemplars] == [
        ("head", f"collage{i}") for i in (0, 1)
    ]
    assert detector.exemplars[1].attachments["mask"].pixels.all()
    for method in detector.methods:
        best = detector.detect(collage(100).image(), method)[0]
        assert best.boxes[0] == pytest.approx([15.9, 35.5, 100.1, 131.7], abs=1)
        assert best.scores[0] == pytest.approx(0.998, abs=0.005) and best.exemplars[0] == 1


def test_a_newer_format_is_refused_by_name(head_model, tmp_path):
    path = rewrite(head_model, tmp_path / "new.npz", lambda a: a.update(format=2, header=[object]))
    with pytest.raises(esvm.InputError, match="new.npz: model format 2 is newer"):
        esvm.load(path)


def test_no_code_in_a_file_is_run(head_model, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    rewrite(head_model, tmp_path / "a.npz", lambda a: a.update(header=np.array([Payload()])))
    (tmp_path / "b.npz").write_bytes(pickle.dumps(Payload()))
    for name in ("a.npz", "b.npz"):
        with pytest.raises(esvm.InputError, match=name):
            esvm.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_every_wrong_shape_and_index_is_refused_before_a_kernel_sees_it(head_model, tmp_path):
    original, image, path = dict(np.load(head_model)), collage(100).image(), tmp_path / "bad.npz"
    for name, array in original.items():
        # These hold no index, or are laid out like a method that is tried here.
        if name == "trained_on" or any(f"/{m}/" in name for m in esvm.METHODS[1:]):
            continue
        faults = [array[None]]
        if array.dtype.kind == "i" and array.size:
            faults += [np.full_like(array, -1), np.full_like(array, 2**30)]
        if array.dtype.kind == "f" and array.size and "thresholds" not in name:
            faults += [np.full_like(array, np.nan)]
        if name.startswith("attachments"):
            faults = [array[:-1]]
        for fault in faults:
            np.savez(path, **original | {name: fault})
            with pytest.raises(esvm.InputError):
                detector = esvm.load(path)
                for method in esvm.METHODS:
                    detector.detect(image, method)
                pytest.fail(f"{name} was accepted")


@pytest.mark.parametrize(
    "change",
    [{"upsample": 1e9}, {"classes": []}, {"classes": 3}, {"classes": [{"label": "head"}]}],
)
def test_a_wrong_header_is_refused(head_model, tmp_path, change):
    def edit(arrays):
        header = json.loads(arrays["header"].tobytes()) | change
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)

    with pytest.raises(esvm.InputError, match="bad.npz: invalid model"):
        esvm.load(rewrite(head_model, tmp_path / "bad.npz", edit))


def test_a_damaged_file_is_refused_or_unharmed(head_model, tmp_path):
    whole, path, random = head_model.read_bytes(), tmp_path / "bad.npz", np.random.default_rng(0)
    for length in (0, 2, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(esvm.InputError, match="^[^\n]*bad.npz: [^\n]+$"):
            esvm.load(path)
    for place in random.integers(len(whole), size=40):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            esvm.load(path).save(path)
        except esvm.InputError as error:
            assert "bad.npz" in str(error)
        else:  # the byte was a date, or the like
            assert path.read_bytes() == whole


def test_a_model_that_would_unpack_past_the_limit_is_refused(head_model, monkeypatch, tmp_path):
    detector = esvm.load(head_model)
    monkeypatch.setattr(npz, "MAX_MODEL_BYTES", head_model.stat().st_size)
    with pytest.raises(esvm.InputError, match="over the limit"):
        esvm.load(head_model)
    with pytest.raises(esvm.InputError, match="over the limit"):
        detector.save(tmp_path / "large.npz")


def test_other_files_are_named(tmp_path):
    np.savez(tmp_path / "other.npz", x=1)
    with pytest.raises(esvm.InputError, match="other.npz: not a model"):
        esvm.load(tmp_path / "other.npz")
    with pytest.raises(esvm.InputError, match="absent.npz: No such file"):
        esvm.load(tmp_path / "absent.npz")
    with pytest.raises(esvm.InputError, match="no pretrained 'unicorn'"):
        esvm.pretrained("unicorn")
