"""The file format, which docs/fitting.md specifies: a magic line, a line of JSON, arrays, and a checksum."""

import io
import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

MAGIC = b"fastgd\n"
VERSION = 1


def write(path: str | os.PathLike[str], kind: str, state: dict[str, Any]) -> None:
    """Write `state`, whose values are arrays or fit JSON. Until the new file is whole, the old one stays."""
    header: dict[str, Any] = {"version": VERSION, "kind": kind, "fields": {}, "objects": {}, "arrays": []}
    arrays = io.BytesIO()
    for name, value in state.items():
        if not isinstance(value, np.ndarray):
            header["fields"][name] = value
        elif value.dtype.kind != "O":
            header["arrays"].append(name)
            np.save(arrays, value, allow_pickle=False)
        elif all(type(item) in (str, np.str_, int, float, bool) for item in value):
            header["objects"][name] = value.tolist()
        else:
            raise TypeError(f"only {name} that are strings or numbers can be saved; pickle can keep any others")
    head = MAGIC + json.dumps(header).encode() + b"\n"
    checksum = zlib.crc32(arrays.getbuffer(), zlib.crc32(head))
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}")
    try:
        with open(draft, "xb") as file:
            file.writelines([head, arrays.getbuffer(), checksum.to_bytes(4, "little")])
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """The kind and the state that `write` was given."""
    with open(path, "rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise ValueError(f"{path} is not a fastgd file, or it is damaged")
        content = file.read()
    body = io.BytesIO(content)
    try:
        header = json.loads(body.readline())
        newer = header["version"] > VERSION
    except ValueError, KeyError, TypeError:
        raise ValueError(f"{path} is damaged: its header cannot be read") from None
    if newer:
        raise ValueError(
            f"{path} has format version {header['version']}, which is newer than this fastgd reads ({VERSION}); "
            "upgrade fastgd"
        )
    if zlib.crc32(memoryview(content)[:-4], zlib.crc32(MAGIC)) != int.from_bytes(content[-4:], "little"):
        raise ValueError(f"{path} is damaged: its checksum does not match")
    try:
        state = header["fields"] | {name: np.array(items, object) for name, items in header["objects"].items()}
        return header["kind"], state | {name: np.load(body, allow_pickle=False) for name in header["arrays"]}
    except (ValueError, KeyError, TypeError, AttributeError, EOFError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
