"""Reads what gensim 4's ``save`` wrote, without gensim and without running the file's code.

Every name in the pickle resolves to a stand-in defined here, or is refused. Not even NumPy's
own constructors are exposed, since they trust their arguments.
"""

import io
import math
import os
import pickle
import re
from collections.abc import Collection
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fastwv._native.pickle_sizes import check_sizes
from fastwv.formats.errors import FormatError
from fastwv.formats.native import Record, check_mmap
from fastwv.formats.streams import Source, compression_of, local_copy, name_of, open_input


def read(source: Source, kinds: Collection[str], mmap: str | None = None) -> Record:
    """The attributes of the saved object, whose class must be named in `kinds`.

    Arrays in side files are loaded, or mapped with `mmap`. Nested objects are records too.
    """
    name = name_of(source)
    with open_input(source) as stream:
        check_mmap(source, mmap)
        try:
            root = _Unpickler(stream.read(), name, kinds).load()
            if not isinstance(root, _Model):
                raise FormatError(f"{name} is a pickle of a {type(root).__name__}, not of a model")
            record: Record = _resolve(root, {})
            _attach_side_files(record, name, name, mmap)
        except (FormatError, OSError):
            raise
        except Exception as error:  # pickle documents that damage can raise nearly anything.
            raise FormatError(f"{name} is a truncated or damaged pickle: {error!r}") from error
    return record


class _StandIn:
    """Keeps the arguments and the state that the pickle gives to an object."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def build(self, built: dict[int, Any]) -> Any:
        """What the object becomes: None, for random states and functions."""
        return None


class _Model(_StandIn):
    kind: ClassVar[str]

    def build(self, built: dict[int, Any]) -> Record:
        return Record(self.kind, dict(_resolve(self.state, built)))


class _Dtype(_StandIn):
    def build(self, built: dict[int, Any]) -> np.dtype[Any]:
        dtype = np.dtype(str(self.arguments[0]))
        if dtype.kind not in "biufOSU":
            raise ValueError(f"an array has the unsupported type {dtype}")
        return dtype.newbyteorder(">") if self.state[1] == ">" else dtype


class _Array(_StandIn):
    def build(self, built: dict[int, Any]) -> NDArray[Any]:
        # Dropping the state frees each array's bytes as soon as they are copied.
        (_, shape, dtype, fortran, data), self.state = self.state, None
        return _array(_resolve(data, built), _resolve(dtype, built), shape, "F" if fortran else "C")


class _BufferArray(_StandIn):
    def build(self, built: dict[int, Any]) -> NDArray[Any]:
        data, dtype, shape, order = self.arguments[:4]
        return _array(data, _resolve(dtype, built), shape, order)


class _Scalar(_StandIn):
    def build(self, built: dict[int, Any]) -> Any:
        dtype, data = self.arguments
        return _array(_resolve(data, built), _resolve(dtype, built), (), "C").item()


class _EncodedBytes(_StandIn):
    """Protocol 2 writes bytes as a call that encodes a string."""

    def build(self, built: dict[int, Any]) -> bytes:
        return str.encode(self.arguments[0], "latin1") if self.arguments else b""


class _FrozenSet(_StandIn):
    def build(self, built: dict[int, Any]) -> frozenset[Any]:
        return frozenset(_resolve(self.arguments[0], built))


def _array(data: Any, dtype: np.dtype[Any], shape: tuple[int, ...], order: Any) -> NDArray[Any]:
    if dtype.kind == "O":
        return np.fromiter(data, object, len(data)).reshape(shape)
    if dtype.itemsize == 0:
        return np.zeros(min(math.prod(shape), 1), dtype).reshape(shape)
    array = np.frombuffer(data, dtype).reshape(shape, order=order)
    return array.astype(dtype.newbyteorder("="), order="C")


_STAND_INS: dict[str, type] = {
    "numpy.dtype": _Dtype,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": _Scalar,
    "numpy.core.numeric._frombuffer": _BufferArray,
    "_codecs.encode": _EncodedBytes,
    "builtins.bytes": _EncodedBytes,
    "builtins.frozenset": _FrozenSet,
    "builtins.set": _FrozenSet,
    **dict.fromkeys(
        [
            "builtins.hash",
            "builtins.int",
            "builtins.long",
            "gensim.utils.call_on_class_only",
            "numpy.ndarray",
            "numpy.random._mt19937.MT19937",
            "numpy.random._pickle.__bit_generator_ctor",
            "numpy.random._pickle.__randomstate_ctor",
            "numpy.random.bit_generator.SeedSequence",
            "numpy.random.bit_generator.__pyx_unpickle_SeedSequence",
        ],
        _StandIn,
    ),
}
_SCORERS = {
    "gensim.models.phrases.original_scorer": "default",
    "gensim.models.phrases.npmi_scorer": "npmi",
}
_PLAIN = (str, int, float, bytes, type(None))
_GENSIM_3_NAME = re.compile(
    r".*\.((Word2Vec|Doc2Vec|Euclidean)KeyedVectors|Phraser|\w*(Vocab|Trainables)|__RandomState_ctor)"
)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, name: str, kinds: Collection[str]) -> None:
        check_sizes(data)
        super().__init__(io.BytesIO(data), encoding="latin1")
        self._name = name
        self._kinds = kinds

    def find_class(self, module: str, name: str) -> Any:
        path = f"{module}.{name}".replace("numpy._core", "numpy.core")
        path = path.replace("__builtin__", "builtins")
        # A pickle can set attributes on what it names, so each name gets an object of its own.
        if path in _STAND_INS:
            return type(name, (_STAND_INS[path],), {})
        if path == "collections.defaultdict":
            return lambda *_: {}
        if path in _SCORERS:
            return _SCORERS[path]
        if module.startswith("gensim.models.") and name in self._kinds:
            return type(name, (_Model,), {"kind": name})
        if module.startswith(("gensim.", "numpy.")) and _GENSIM_3_NAME.fullmatch(path):
            raise _too_old(self._name)
        raise FormatError(
            f"{self._name} is refused: its pickle names {module}.{name}, which is not on "
            "fastwv's allow-list. If you trust the file, load it with gensim and save it again "
            "without that object (such as a callback, or a custom hashfxn or scorer)"
        )


def _too_old(name: str) -> FormatError:
    return FormatError(
        f"{name} was saved by gensim 3 or older; load it with gensim 4 and save it again"
    )


def _resolve(value: Any, built: dict[int, Any]) -> Any:
    """Replaces the stand-ins within `value`. `built` keeps shared objects from being redone."""
    if isinstance(value, _PLAIN):
        return value
    if id(value) not in built:
        result: Any = None
        if isinstance(value, _StandIn):
            result = value.build(built)
        elif isinstance(value, dict):
            result = {_resolve(k, built): _resolve(v, built) for k, v in value.items()}
        elif isinstance(value, list | tuple | set | frozenset):
            result = type(value)(_resolve(item, built) for item in value)
        built[id(value)] = (value, result)  # Holding `value` keeps its id from being reused.
    return built[id(value)][1]


def _attach_side_files(record: Record, main: str, stem: str, mmap: Any) -> None:
    state = record.state
    if "index2word" in state or "syn0" in state or isinstance(state.get("delimiter"), bytes):
        raise _too_old(main)
    for child in state.pop("__recursive_saveloads", ()):
        _attach_side_files(state[child], main, f"{stem}.{_file_part(child)}", mmap)
    for attribute in state.pop("__numpys", ()):
        suffix = "npz" if compression_of(main) else "npy"
        state[attribute] = _side_array(f"{stem}.{_file_part(attribute)}.{suffix}", main, mmap)
    for attribute in (*state.pop("__ignoreds", ()), *state.pop("__scipys", ())):
        state[attribute] = None


def _file_part(attribute: str) -> str:
    if not attribute.isidentifier():
        raise ValueError(f"{attribute!r} is not the name of an attribute")
    return attribute


def _side_array(location: str, main: str, mmap: Any) -> Any:
    try:
        with local_copy(location) as path:
            if location.endswith(".npz"):
                with np.load(path) as archive:
                    return archive["val"]
            mapped = np.load(path, mmap or "r")  # Mapping checks the header against the size.
            return mapped if mmap else np.load(path)
    except FileNotFoundError:
        raise FileNotFoundError(
            f"{main} keeps an array in {os.path.basename(location)}, which is missing; "
            "gensim's side files must be copied and renamed along with the main file"
        ) from None
    except (ValueError, EOFError) as error:
        raise FormatError(f"{location} is truncated or damaged: {error}") from error
