"""fastwv's saved format: a tree of settings, arrays and keys in one safetensors file.

The tree is JSON in the file's metadata. What JSON lacks is written as an object with a single
tag, such as ``{"$array": "wv.vectors"}``; docs/formats.md lists the tags.
"""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastwv.formats.atomic import atomic_path
from fastwv.formats.errors import FormatError
from fastwv.formats.streams import Source, local_copy, name_of, plain_path

VERSION = 1

_DTYPES = {
    "BOOL": "?",
    **{f"U{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    **{f"I{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
_COLLECTIONS = {"$tuple": tuple, "$set": set, "$frozenset": frozenset}


class Keys(list[Any]):
    """Marks a long list, such as a vocabulary, to be stored outside the file's header.

    It is read back as a plain list, in which strings, integers, bytes and tuples keep their type.
    """


@dataclass(frozen=True)
class Record:
    """The state of an object, under the name of its kind. A file holds one, which may nest more."""

    kind: str
    state: dict[str, Any]


def write(target: Source, record: Record) -> None:
    """Save `record` atomically. A value that the format cannot hold raises TypeError first."""
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    tensors: dict[str, NDArray[Any]] = {}
    tree = json.dumps(_encode(record, "", tensors))
    with atomic_path(target) as draft:
        try:
            save_file(tensors, draft, {"fastwv": str(VERSION), "tree": tree})
        except SafetensorError as error:
            raise OSError(f"{name_of(target)} could not be written: {error}") from error


def can_hold(value: Any) -> bool:
    """Whether `write` would accept `value` in a record's state."""
    try:
        _encode(value, "", {})
    except (TypeError, RecursionError):
        return False
    return True


def read(source: Source, mmap: str | None = None) -> Record:
    """Load the record of a file. With `mmap` ("r", "r+" or "c"), its matrices are mapped."""
    from safetensors import SafetensorError, safe_open

    name = name_of(source)
    with local_copy(source) as path:
        check_mmap(source, mmap)
        try:
            with safe_open(path, "np", backend="pread") as file:
                metadata = file.metadata() or {}
                _check_version(metadata.get("fastwv"), name)
                fetch = _mapping(path, mmap, file.get_tensor) if mmap else file.get_tensor
                record = _decode(metadata["tree"], fetch)
        except FormatError:
            raise
        except (SafetensorError, LookupError, TypeError, ValueError, RecursionError) as error:
            raise FormatError(f"{name} is truncated or damaged: {error}") from error
    if not isinstance(record, Record):
        raise FormatError(f"{name} is damaged: it holds no object")
    return record


def check_mmap(source: Source, mmap: str | None) -> None:
    """Raise unless `source` can be mapped in the mode `mmap`, which may be None."""
    if mmap not in (None, "r", "r+", "c"):
        raise ValueError(f"mmap must be None, 'r', 'r+' or 'c', not {mmap!r}")
    if mmap and not plain_path(source):
        raise OSError(
            f"{name_of(source)} cannot be mapped, since it is not an uncompressed local file; "
            "load it with mmap=None"
        )


def _check_version(version: str | None, name: str) -> None:
    if version is None:
        raise FormatError(f"{name} is a safetensors file, but not one saved by fastwv")
    if version != str(VERSION):
        raise FormatError(
            f"{name} has format version {version}, and this fastwv reads version {VERSION}; "
            "upgrade with `pip install -U fastwv`"
        )


def _encode(value: Any, place: str, tensors: dict[str, NDArray[Any]] | None) -> Any:
    """`value` as JSON data. Its arrays go to `tensors`, or inline where that is None."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": str(value)}
    if isinstance(value, bytes):
        return {"$bytes": value.hex()}
    if isinstance(value, np.ndarray):
        return _encode_array(value, place, tensors)
    if isinstance(value, Record):
        return {"$record": [value.kind, _encode(value.state, place, tensors)]}
    if isinstance(value, Keys) and tensors is not None:
        items = value if set(map(type, value)) <= {str, int} else _encode(value, place, None)
        text = json.dumps(items, ensure_ascii=False, separators=(",", ":"))
        data = np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)
        return {"$list": _store(data, place, tensors)}
    if isinstance(value, list):
        return [_encode(item, place, tensors) for item in value]
    if isinstance(value, dict):
        if all(type(key) is str and not key.startswith("$") for key in value):
            return {k: _encode(v, f"{place}.{k}".lstrip("."), tensors) for k, v in value.items()}
        return {"$dict": _encode([list(pair) for pair in value.items()], place, tensors)}
    for tag, collection in _COLLECTIONS.items():
        if isinstance(value, collection):
            return {tag: _encode(list(value), place, tensors)}
    raise TypeError(
        f"cannot save the {type(value).__name__} in {place}: a saved file holds numbers, strings, "
        "bytes, arrays, and tuples, lists, sets and dicts of these"
    )


def _encode_array(array: NDArray[Any], place: str, tensors: dict[str, NDArray[Any]] | None) -> Any:
    numeric = array.dtype.kind in "biuf" and array.dtype.itemsize <= 8
    if numeric and tensors is not None:
        # safetensors reads from the array's address without regard to its strides.
        return {"$array": _store(np.asarray(array, order="C"), place, tensors)}
    if not numeric and array.dtype.kind not in "OSU":
        raise TypeError(f"cannot save the array of {array.dtype} in {place}")
    dtype = array.dtype.str if numeric else array.dtype.kind
    return {"$items": [dtype, array.shape, _encode(Keys(array.ravel().tolist()), place, tensors)]}


def _store(array: NDArray[Any], place: str, tensors: dict[str, NDArray[Any]]) -> str:
    usable = place.isprintable() and not place.startswith("__")
    name = place if usable else "array"
    while name in tensors:
        name = f"{name}#{len(tensors)}"
    tensors[name] = array
    return name


def _decode(text: str, fetch: Callable[[str], NDArray[Any]]) -> Any:
    def untag(node: dict[str, Any]) -> Any:
        if len(node) != 1 or not next(iter(node)).startswith("$"):
            return node
        [(tag, content)] = node.items()
        return builders[tag](content)

    def read_list(name: str) -> Any:
        return json.loads(str(fetch(name).data, "utf-8", "surrogatepass"), object_hook=untag)

    builders: dict[str, Callable[[Any], Any]] = {
        **_COLLECTIONS,
        "$float": float,
        "$bytes": bytes.fromhex,
        "$dict": dict,
        "$array": fetch,
        "$list": read_list,
        "$items": lambda content: _array_of(*content),
        "$record": lambda content: Record(str(content[0]), dict(content[1])),
    }
    return json.loads(text, object_hook=untag)


def _array_of(dtype: str, shape: list[int], items: list[Any]) -> NDArray[Any]:
    if dtype == "O":
        return np.fromiter(items, object, len(items)).reshape(shape)
    if dtype not in ("S", "U") and np.dtype(dtype).kind not in "biuf":
        raise ValueError(f"an array has the unknown type {dtype!r}")
    return np.array(items, dtype).reshape(shape)


def _mapping(
    path: str, mode: Any, load: Callable[[str], NDArray[Any]]
) -> Callable[[str], NDArray[Any]]:
    """A loader that maps matrices. safetensors has checked the header, but keeps its offsets."""
    with open(path, "rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        start = file.tell()

    def fetch(name: str) -> NDArray[Any]:
        entry = header[name]
        shape = tuple(entry["shape"])
        if len(shape) < 2 or 0 in shape:
            return load(name)
        offset = start + entry["data_offsets"][0]
        return np.memmap(path, _DTYPES[entry["dtype"]], mode, offset, shape)

    return fetch
