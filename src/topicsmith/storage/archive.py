"""The model file: a zip of NumPy arrays and one JSON header, ending in a SHA-256 of the rest."""

import hashlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from topicsmith.errors import ModelFileError
from topicsmith.storage.atomic import replacing

FORMAT_VERSION = 3
MAX_EXPANSION = 250  # times the file's size; at the level that we deflate, zeros reach 230

_ALWAYS_ALLOWED = 2**24  # bytes
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_BLOCK = 2**20
_SAMPLE_ITEMS, _LEAST_GAIN, _LEAST_DEFLATED = 2048, 4, 2**17
_HEADER = "header.json"
_MARK = b"topicsmith sha256:"
_DIGEST_LENGTH = 64


def write_archive(
    path: Path, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]], scratch: bool = False
) -> None:
    """A `scratch` file is not for sharing or keeping: it is its owner's alone, and not deflated."""
    with replacing(path, private=scratch) as file:
        with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
            with archive.open(_HEADER, "w", force_zip64=True) as member:
                member.write(json.dumps({"format_version": FORMAT_VERSION, **header}).encode())
            for name, array in arrays.items():
                packed = not scratch and _packs_well(array)
                archive.compression = zipfile.ZIP_DEFLATED if packed else zipfile.ZIP_STORED
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
            # The digest is the zip's comment, so the file still opens as an ordinary npz.
            archive.comment = _MARK + bytes(_DIGEST_LENGTH)
        length = file.seek(-_DIGEST_LENGTH, io.SEEK_END)
        digest = _digest(file, length)
        file.seek(length)
        file.write(digest)


def _packs_well(array: NDArray[Any]) -> bool:
    """Deflating is ten times slower than the rest of saving, so must win much."""
    if array.nbytes < _LEAST_DEFLATED:
        return False
    sample = array.flat[array.size // 2 : array.size // 2 + _SAMPLE_ITEMS].tobytes()
    return len(zlib.compress(sample, 1)) * _LEAST_GAIN < len(sample)


def read_archive(path: Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The header and arrays of a model file. What they mean is the caller's to check."""
    try:
        if path.exists() and not path.is_file():
            raise ModelFileError(f"{path} is not a topicsmith model: it is not a regular file.")
        with path.open("rb") as file:
            _check_seal(file, path)
            with zipfile.ZipFile(file) as archive:
                return _unpack(archive, path)
    except (ModelFileError, MemoryError):
        raise
    except OSError as error:
        raise ModelFileError(f"Cannot read the model {path}: {error.strerror}.") from error
    except Exception as error:  # zip, deflate, JSON and NumPy each have several of their own
        raise ModelFileError(f"{path} is damaged: {error}.") from error


def _digest(file: IO[bytes], length: int) -> bytes:
    file.seek(0)
    digest = hashlib.sha256()
    for start in range(0, length, _BLOCK):
        digest.update(file.read(min(_BLOCK, length - start)))
    return digest.hexdigest().encode()


def _check_seal(file: IO[bytes], path: Path) -> None:
    length = file.seek(0, io.SEEK_END) - _DIGEST_LENGTH
    file.seek(max(length - len(_MARK), 0))
    mark, digest = file.read(len(_MARK)), file.read()
    if mark != _MARK:
        raise ModelFileError(f"{path} is not a topicsmith model, or is damaged or cut short.")
    if _digest(file, length) != digest:
        raise ModelFileError(f"{path} is damaged: its checksum does not match its contents.")


def _unpack(archive: zipfile.ZipFile, path: Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    if unpacked > MAX_EXPANSION * path.stat().st_size + _ALWAYS_ALLOWED:
        raise ValueError(f"it would unpack to {unpacked:,} bytes, far more than any of its size")
    if any(member.compress_type not in _METHODS for member in members):
        raise ValueError("it is compressed in an unknown way")
    with archive.open(_HEADER) as member:  # asked for no length, zipfile inflates without limit
        header = json.loads(member.read(archive.getinfo(_HEADER).file_size))
    if header["format_version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {header['format_version']}, and this topicsmith reads "
            f"up to {FORMAT_VERSION}. Upgrade topicsmith to open it."
        )
    others = (member for member in members if member.filename != _HEADER)
    return header, {m.filename.removesuffix(".npy"): _read_array(archive, m) for m in others}


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    """`np.load` would allocate whatever the array's own header claims."""
    with archive.open(member) as file:
        if npy.read_magic(file) != (1, 0):
            raise ValueError(f"{member.filename} is of an unknown kind")
        shape, by_columns, dtype = npy.read_array_header_1_0(file)
        size = math.prod(shape) * max(dtype.itemsize, 1)
        if dtype.hasobject:
            raise ValueError(f"{member.filename} holds pickled objects")
        if size != member.file_size - file.tell():
            raise ValueError(f"{member.filename} is not of the size that it claims")
        content = np.empty(size, dtype=np.uint8)
        for start in range(0, size, _BLOCK):
            content.data[start : start + _BLOCK] = file.read(_BLOCK)
        return content.view(dtype).reshape(shape, order="F" if by_columns else "C")
