import numpy as np
import pytest

from esvm_core import InputError
from esvm_core.transfer import Tag, attach, transfer
from tests.transfer.builders import BOX, detections, detector_with


def test_each_detection_inherits_from_its_own_exemplar():
    detector = detector_with(bus=[{"pose": Tag("left")}, {}], car=[{"pose": Tag("rear")}])
    found = detections([BOX] * 4, exemplars=[0, 0, 1, 2], mirrored=[False, True, False, True])
    assert transfer(detector, found, "pose") == [Tag("left"), Tag("right"), None, Tag("rear")]
    assert transfer(detector, found[:0], "pose") == []
    with pytest.raises(InputError, match="no exemplar has a 'psoe'; they have: pose"):
        transfer(detector, found, "psoe")


def test_attach_changes_all_exemplars_or_none():
    detector = detector_with(bus=[{}, {}])
    with pytest.raises(InputError, match="'route' is a ndarray"):
        attach(detector, "route", lambda e: Tag(7) if e.source == "bus-0" else np.eye(2))
    assert [e.attachments for e in detector.exemplars] == [{}, {}]
    attach(detector, "route", lambda e: Tag(7) if e.source == "bus-0" else None)
    assert [e.attachments for e in detector.exemplars] == [{"route": Tag(7)}, {}]
