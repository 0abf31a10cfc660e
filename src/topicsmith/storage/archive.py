"""The model file: a zip of NumPy arrays and one JSON header, ending in a SHA-256 of the rest."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsmith.errors import ModelFileError
from topicsmith.storage.atomic import replacing

FORMAT_VERSION = 2

_HEADER = "header.json"
_MARK = b"topicsmith sha256:"
_DIGEST_LENGTH = 64


def write_archive(
    path: Path, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]], scratch: bool = False
) -> None:
    """A `scratch` file is not for sharing or keeping: it is its owner's alone, and not deflated."""
    method = zipfile.ZIP_STORED if scratch else zipfile.ZIP_DEFLATED
    with replacing(path, private=scratch) as file:
        with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
            with archive.open(_HEADER, "w", force_zip64=True) as member:
                member.write(json.dumps({"format_version": FORMAT_VERSION, **header}).encode())
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
            # The digest is the zip's comment, so the file still opens as an ordinary npz.
            archive.comment = _MARK + bytes(_DIGEST_LENGTH)
        file.truncate(file.seek(-_DIGEST_LENGTH, io.SEEK_END))
        file.seek(0)
        digest = hashlib.sha256()
        while block := file.read(1 << 20):
            digest.update(block)
        file.write(digest.hexdigest().encode())


def read_archive(path: Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The header and arrays of a model file. What they mean is the caller's to check."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ModelFileError(f"Cannot read the model {path}: {error.strerror}.") from error
    body, digest = memoryview(content)[:-_DIGEST_LENGTH], content[-_DIGEST_LENGTH:]
    if body[-len(_MARK) :] != _MARK:
        raise ModelFileError(f"{path} is not a topicsmith model, or is damaged or cut short.")
    if hashlib.sha256(body).hexdigest().encode() != digest:
        raise ModelFileError(f"{path} is damaged: its checksum does not match its contents.")
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            header = json.loads(archive[_HEADER])
            later = header["format_version"] > FORMAT_VERSION
            names = [] if later else [name for name in archive.files if name != _HEADER]
            arrays = {name: archive[name] for name in names}
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise ModelFileError(f"{path} is damaged: {error}.") from error
    if later:
        raise ModelFileError(
            f"{path} has format version {header['format_version']}, and this topicsmith reads "
            f"up to {FORMAT_VERSION}. Upgrade topicsmith to open it."
        )
    return header, arrays
