from dataclasses import replace

import pytest

import esvm_core as esvm
from tests.collages import collages


def relabelled(data, label):
    rename = [replace(s, objects=tuple(replace(o, label=label) for o in s.objects)) for s in data]
    return replace(data, samples=tuple(rename))


@pytest.mark.filterwarnings("error")
def test_fresh_images_with_familiar_names_raise_no_warning(head_model):
    fresh = relabelled(collages(3, 1, first=100), "HEAD")
    samples = tuple(replace(sample, name=f"collage{i}") for i, sample in enumerate(fresh))
    report = esvm.evaluate(esvm.load(head_model), replace(fresh, samples=samples), "beam")
    assert (report.ap, report.ap_11pt, report.trained_on) == (1, 1, 0)
    assert report.recall[-1] == report.precision[0] == report["Head"].ap == 1
    assert report.bootstrap(rounds=20) == pytest.approx((1, 1))


def test_training_images_are_recognised(head_model):
    with pytest.warns(UserWarning, match="trained on 2 of these 3 images"):
        data = collages(2, 0)
        data = replace(data, samples=(*data, *collages(1, 0, first=100)))
        assert esvm.evaluate(esvm.load(head_model), data).trained_on == 2


def test_classes_are_measured_apart_and_averaged(head_model):
    heads, data = esvm.load(head_model), collages(2, 0, first=100)
    both = esvm.combine([heads, esvm.Detector([replace(heads["head"], label="speck")])])
    with pytest.warns(UserWarning, match="has none: speck"):
        assert esvm.evaluate(both, data).ap == 1
    speck = replace(data[0].objects[0], label="speck", box=(0, 0, 2, 2))
    data = replace(data, samples=(replace(data[0], objects=(*data[0].objects, speck)), data[1]))
    report = esvm.evaluate(both, data)
    assert (report["head"].ap, report["speck"].ap, report.ap) == (1, 0, 0.5)
    with pytest.raises(esvm.InputError, match="each class has its own curve"):
        _ = report.precision


def test_a_data_set_without_the_class_is_refused(head_model):
    with pytest.raises(esvm.InputError, match="no label 'head'; it has: bus"):
        esvm.evaluate(esvm.load(head_model), relabelled(collages(1, 0), "bus"))
