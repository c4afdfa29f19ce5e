import pytest

import esvm_core as esvm
from esvm_core.transfer import Tag, attach, class_iou, confusion, paint, segment, transfer

METHODS = ["exhaustive", "vq-tree-flip-rej", "beam"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    data, path = esvm.scenes("trainval", 30), tmp_path_factory.mktemp("model") / "bus.npz"
    detector = esvm.train(data, "bus", methods=METHODS, progress=False)
    attach(detector, "origin", lambda exemplar: Tag(exemplar.source))
    detector.save(path)
    return esvm.load(path), data


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_labels_its_own_buses_in_a_mirror(saved, method):
    detector, data = saved
    copied, voted, recognised = 0, 0, []
    for sample in data:
        buses = [o for o in sample.objects if o.label == "bus"]
        if len(buses) == 1 and not buses[0].difficult:
            image = sample.image()[:, ::-1]
            found = detector.detect(image, method)
            truth = paint(buses[0].attachments()["mask"], buses[0].box, image.shape)[:, ::-1]
            (mask,) = transfer(detector, found[:1], "mask")
            copied += confusion(truth, paint(mask, found.aligned_boxes[0], image.shape))
            voted += confusion(truth, segment(detector, found[:1], image.shape, floor=0))
            origin = transfer(detector, found[:1], "origin")
            recognised.append(origin == [Tag(sample.name)] and found.mirrored[0])
    assert sum(recognised) > len(recognised) / 2
    assert class_iou(copied)[1] > 0.6
    assert class_iou(voted)[1] > 0.5  # so few exemplars agree poorly, which widens the vote
