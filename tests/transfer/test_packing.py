import io
import json

import numpy as np
import pytest

from esvm_core import InputError
from esvm_core.transfer import Boxes, Mask, Tag
from esvm_core.transfer.packing import pack_attachments, unpack_attachments
from tests.transfer.builders import one_of_each


def test_everything_survives_a_file_without_pickle():
    odd = {'"é\n': Tag("ü"), "nobody": Boxes([]), "yes": Tag(True), "one": Tag(np.int64(1))}
    owners, file = [one_of_each(), {}, odd], io.BytesIO()
    np.savez(file, **pack_attachments(owners))
    file.seek(0)
    for before, after in zip(owners, unpack_attachments(np.load(file), 3), strict=True):
        assert repr(after) == repr(before)


def test_masks_cost_a_bit_a_pixel_and_repeats_nothing():
    mask = Mask(np.random.default_rng(0).random((80, 100)) < 0.5)
    packed = pack_attachments([{"mask": mask}] * 50)
    assert packed["attachments_data"].nbytes == 1000
    assert (unpack_attachments(packed, 50)[49]["mask"].pixels == mask.pixels).all()


def test_a_bare_array_is_refused():
    with pytest.raises(InputError, match="'mask' is a ndarray"):
        pack_attachments([{"mask": np.eye(2)}])


@pytest.mark.parametrize(
    "record",
    [
        ["Cube", {}],
        ["Tag", {"colour": 1}],
        ["Mask", {"pixels": {"array": ["bool", [10**6, 10**6], 0]}}],
        ["Mask", {"pixels": {"array": ["bool", [-1, 1], 0]}}],
        ["Mask", {"pixels": {"array": ["object", [1, 1], 0]}}],
        None,
    ],
)
def test_damaged_records_are_refused(record):
    index = json.dumps({"records": [record], "exemplars": [{"a": 0}]}).encode()
    packed = pack_attachments([one_of_each()]) | {"attachments_index": np.frombuffer(index, "u1")}
    with pytest.raises(InputError, match="damaged"):
        unpack_attachments(packed, 1)


def test_short_arrays_and_wrong_counts_are_refused():
    packed = pack_attachments([one_of_each()])
    for key in packed:
        with pytest.raises(InputError, match="damaged"):
            unpack_attachments(packed | {key: packed[key][:-3]}, 1)
    with pytest.raises(InputError, match="for 1 exemplars, not 2"):
        unpack_attachments(packed, 2)
