"""All attachments of a model as two plain arrays, so that its file needs no pickle.

``attachments_index`` is JSON: a list of distinct records, and for each exemplar a map from
names to records. A record's arrays are ``[dtype, shape, offset]`` into ``attachments_data``.
"""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from esvm_core.errors import InputError
from esvm_core.transfer.attachments import (
    Angle,
    Attachment,
    Boxes,
    LabelMap,
    Mask,
    Mesh,
    Points,
    Tag,
)

KINDS = {kind.__name__: kind for kind in (Mask, LabelMap, Boxes, Points, Mesh, Tag, Angle)}
_DTYPES = {"bool": "u1", "uint8": "u1", "int32": "<i4", "float64": "<f8"}


def check_attachment(name: object, attachment: object) -> None:
    """Refuse what a model file could not hold."""
    if not isinstance(name, str):
        raise InputError(f"an attachment's name must be text, not {name!r}")
    if type(attachment) not in KINDS.values():
        kinds = ", ".join(KINDS)
        raise InputError(f"attachment {name!r} is a {type(attachment).__name__}; use: {kinds}")


def pack_attachments(exemplars: Sequence[Mapping[str, Attachment]]) -> dict[str, np.ndarray]:
    """Turn each exemplar's attachments into arrays for `numpy.savez`. Repeats are stored once."""
    data = bytearray()
    offsets: dict[bytes, int] = {}
    records: dict[str, int] = {}

    def store(array: np.ndarray) -> dict[str, list]:
        plain = np.packbits(array) if array.dtype == bool else array
        content = plain.astype(_DTYPES[array.dtype.name]).tobytes()
        if content not in offsets:
            offsets[content] = len(data)
            data.extend(content)
        return {"array": [array.dtype.name, array.shape, offsets[content]]}

    encode = json.JSONEncoder(default=store).encode

    def number(name: str, attachment: Attachment) -> int:
        check_attachment(name, attachment)
        record = encode([type(attachment).__name__, vars(attachment)])
        return records.setdefault(record, len(records))

    owners = [{name: number(name, item) for name, item in own.items()} for own in exemplars]
    index = f'{{"records": [{",".join(records)}], "exemplars": {json.dumps(owners)}}}'
    return {
        "attachments_index": np.frombuffer(index.encode(), np.uint8),
        "attachments_data": np.frombuffer(data, np.uint8),
    }


def unpack_attachments(arrays: Mapping[str, np.ndarray], count: int) -> list[dict[str, Attachment]]:
    """Undo `pack_attachments` for ``count`` exemplars, checking every record."""
    try:
        index = json.loads(arrays["attachments_index"].tobytes())
        data = arrays["attachments_data"].tobytes()
        records: dict[int, Attachment] = {
            number: KINDS[kind](**{key: _field(value, data) for key, value in fields.items()})
            for number, (kind, fields) in enumerate(index["records"])
        }
        owners = [{name: records[n] for name, n in own.items()} for own in index["exemplars"]]
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"the attachments are damaged ({error})") from None
    if len(owners) != count:
        raise InputError(f"there are attachments for {len(owners)} exemplars, not {count}")
    return owners


def _field(value: Any, data: bytes) -> Any:
    if not isinstance(value, dict):
        return value
    dtype, shape, offset = value["array"]
    if min(shape) < 0:
        raise ValueError(f"an array has shape {shape}")
    size = math.prod(shape)
    if dtype == "bool":
        bits = np.frombuffer(data, np.uint8, (size + 7) // 8, offset)
        return np.unpackbits(bits, count=size).view(bool).reshape(shape)
    return np.frombuffer(data, _DTYPES[dtype], size, offset).reshape(shape)
