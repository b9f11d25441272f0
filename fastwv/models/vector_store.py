"""The storage half of KeyedVectors: keys, their rows, and the attributes kept beside them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastwv import search
from fastwv.arrays import Floats, Key
from fastwv.limits import MAX_VECTOR_SIZE

# The C tools add the two markers to any vocabulary, so they say nothing of its kind.
_NUMERAL = re.compile(r"-?\d+|</s>|<unk>")


class VectorStore:
    """A mapping from keys to the rows of `vectors`.

    `vectors`, `index_to_key`, `key_to_index` and `expandos` are plain objects that callers may
    change or rebind. A subclass that makes up vectors for unknown keys overrides `get_vector`
    and `__contains__`, which every query respects, and may speed up `_vectors_of`.
    """

    def __init__(
        self,
        vector_size: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
        mapfile_path: str | None = None,
    ) -> None:
        if not 0 <= vector_size <= MAX_VECTOR_SIZE:
            raise ValueError(f"vector_size must be 0 to {MAX_VECTOR_SIZE:,}, not {vector_size}")
        self.vector_size = vector_size
        self.index_to_key: list[Any] = [None] * count
        self.key_to_index: dict[Any, int] = {}
        self.vectors: NDArray[Any] = np.zeros((count, vector_size), dtype)
        #: One array for each attribute of the keys, such as "count".
        self.expandos: dict[str, NDArray[Any]] = {}
        #: Scales training's updates to each row, or to all rows if it has one element.
        self.vectors_lockf: Floats = np.ones(1, np.float32)
        #: The rows' lengths as of the last `fill_norms`. Queries never rely on it.
        self.norms: NDArray[Any] | None = None
        self.mapfile_path = mapfile_path
        self._integer_rule: tuple[dict[Any, int], int, str] | None = None
        self._spare: dict[str | None, NDArray[Any]] = {}

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.index_to_key)

    def __contains__(self, key: Key) -> bool:
        return self.has_index_for(key)

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def __getitem__(self, key_or_keys: Any) -> NDArray[Any]:
        """One key's vector as a read-only view, or several keys' vectors as a new matrix."""
        if self._is_one_key(key_or_keys):
            return self.get_vector(key_or_keys)
        return self._vectors_of(as_list(key_or_keys))

    def __setitem__(self, keys: Key | Iterable[Key], weights: ArrayLike) -> None:
        """Add or replace the vector of one key, or of several."""
        self.add_vectors(keys, weights, replace=True)

    def has_index_for(self, key: Key) -> bool:
        """Whether `key` has a row of its own."""
        return self.get_index(key, -1) >= 0

    def get_index(self, key: Key, default: int | None = None) -> int:
        """The row of `key`; else `default`, or KeyError if that is None.

        An integer is a row number if the keys are words, and only ever a key if any key is an
        integer. If the keys are all numerals it could mean either, which raises KeyError.
        """
        row = self.key_to_index.get(key)
        if row is not None:
            return row
        if isinstance(key, int | np.integer):
            rule = self._meaning_of_integers()
            if rule == "ambiguous":
                raise KeyError(
                    f"the keys are numerals stored as strings, so {key} is ambiguous: "
                    f"use wv[str({key})] for that key, or wv.vectors[{key}] for that row"
                )
            if rule == "row" and 0 <= key < len(self):
                return int(key)
        if default is None:
            raise KeyError(f"Key {key!r} not present")
        return default

    def get_vector(self, key: Key, norm: bool = False) -> NDArray[Any]:
        """The vector of `key`, read-only; with `norm`, scaled to length 1."""
        vector: NDArray[Any] = self.vectors[self.get_index(key)]
        if norm:
            vector = search.unit(vector).astype(vector.dtype, copy=False)
        vector.setflags(write=False)
        return vector

    def get_vecattr(self, key: Key, attr: str) -> Any:
        """An attribute of `key`, such as its "count"."""
        return self.expandos[attr][self.get_index(key)]

    def set_vecattr(self, key: Key, attr: str, val: Any) -> None:
        """Set an attribute of `key`. Keys that have no value for it yet get 0."""
        row = self.get_index(key)
        self._column_for(attr, [val])[row] = val
        # A new object for the same array tells a model that its tables are out of date.
        self.expandos[attr] = self.expandos[attr].view()

    def allocate_vecattrs(
        self, attrs: Sequence[str] | None = None, types: Sequence[DTypeLike] | None = None
    ) -> None:
        """Give the named attributes, or all, one entry for each key."""
        names = list(self.expandos) if attrs is None else attrs
        for i, name in enumerate(names):
            dtype = self.expandos[name].dtype if types is None else types[i]
            column = self.expandos.get(name, np.zeros(0, object if dtype is str else dtype))
            self.expandos[name] = self._resized(name, column, len(self))

    def add_vector(self, key: Key, vector: ArrayLike) -> int:
        """Add one key unless it is known, and return its row."""
        self.add_vectors([key], np.asarray(vector).reshape(1, -1))
        return self.key_to_index[key]

    def add_vectors(
        self,
        keys: Key | Iterable[Key],
        weights: ArrayLike,
        extras: Mapping[str, Sequence[Any]] | None = None,
        replace: bool = False,
    ) -> None:
        """Add keys with their vectors, and with the attributes in `extras`.

        A known key keeps its vector unless `replace` is set. Adding keys one at a time takes
        constant time for each.
        """
        matrix = np.asarray(weights, self.vectors.dtype)
        single = isinstance(keys, tuple) and matrix.ndim == 1 and matrix.size > 0
        listed: list[Any] = [keys] if single or self._is_one_key(keys) else as_list(keys)
        if matrix.ndim == 1 and len(listed) <= 1 and (listed or not matrix.size):
            matrix = matrix.reshape(len(listed), matrix.size or self.vector_size)
        if matrix.shape != (len(listed), self.vector_size):
            raise ValueError(
                f"{len(listed)} keys need vectors of shape {(len(listed), self.vector_size)}, "
                f"not {matrix.shape}"
            )
        for name, values in (extras or {}).items():
            if len(values) != len(listed):
                raise ValueError(
                    f"extras[{name!r}] has {len(values)} values for {len(listed)} keys"
                )

        sources: dict[Key, int] = {}
        for source, key in enumerate(listed):
            if replace or not (key in sources or key in self.key_to_index):
                sources[key] = source
        if not sources:
            return
        self._append([key for key in sources if key not in self.key_to_index])
        rows = [self.key_to_index[key] for key in sources]
        self.vectors[rows] = matrix if len(rows) == len(matrix) else matrix[list(sources.values())]
        for name, values in (extras or {}).items():
            chosen = [values[source] for source in sources.values()]
            self._column_for(name, chosen)[rows] = np.fromiter(chosen, object, len(chosen))
        self.norms = None

    def resize_vectors(self, seed: int | None = 0) -> None:
        """Give `vectors` a row for each entry of `index_to_key`; new rows are small and random."""
        kept = min(len(self.vectors), len(self))
        self._resize(len(self))
        shape = (len(self) - kept, self.vector_size)
        draws = np.random.default_rng(seed).random(shape, np.float32)
        self.vectors[kept:] = (2 * draws - 1) / self.vector_size

    def sort_by_descending_frequency(self) -> None:
        """Reorder the rows so that the commonest keys come first."""
        if not len(self):
            return
        order = np.argsort(self.expandos["count"], kind="stable")[::-1]
        self.index_to_key = [self.index_to_key[row] for row in order]
        self.key_to_index = {key: row for row, key in enumerate(self.index_to_key)}
        self.expandos = {name: column[order] for name, column in self.expandos.items()}
        if len(self.vectors):
            self.vectors = self.vectors[order]
        if len(self.vectors_lockf) == len(order):
            self.vectors_lockf = self.vectors_lockf[order]
        self.norms = None

    def fill_norms(self, force: bool = False) -> None:
        """Set `norms` to the present lengths of the rows."""
        self.norms = search.norms(self.vectors)

    def get_normed_vectors(self) -> NDArray[Any]:
        """A new matrix of all the vectors, scaled to length 1."""
        self.fill_norms()
        return search.unit(self.vectors).astype(self.vectors.dtype, copy=False)

    def unit_normalize_all(self) -> None:
        """Scale every vector to length 1, in place."""
        lengths = search.norms(self.vectors)[:, np.newaxis]
        self.vectors /= lengths + (lengths == 0)
        self.fill_norms()

    def init_sims(self, replace: bool = False) -> None:
        """`fill_norms`, or with `replace`, `unit_normalize_all`."""
        if replace:
            self.unit_normalize_all()
        else:
            self.fill_norms()

    def _vectors_of(self, keys: Sequence[Key]) -> NDArray[Any]:
        """A new matrix with the vector of each key: where all queries get their keys' vectors."""
        if type(self).get_vector is not VectorStore.get_vector and keys:
            return np.stack([self.get_vector(key) for key in keys])
        try:
            rows = list(map(self.key_to_index.__getitem__, keys))
        except KeyError:
            rows = list(map(self.get_index, keys))
        return np.asarray(self.vectors).take(np.array(rows, np.intp), axis=0)

    def _is_one_key(self, item: Any) -> bool:
        if isinstance(item, (str, bytes, int)):
            return True
        if not isinstance(item, Iterable):
            return True
        try:
            return item in self.key_to_index  # Such as a tuple.
        except TypeError:
            return False

    def _filled_rows(self) -> int:
        """The number of rows before those that the constructor's `count` still holds free."""
        filled = len(self.key_to_index)
        has_free = filled < len(self) and self.index_to_key[filled] is None
        return filled if has_free else len(self)

    def _meaning_of_integers(self) -> str:
        """ "key", "row" or "ambiguous"; found again only when the keys have changed."""
        index, known = self.key_to_index, self._integer_rule
        if known is None or known[0] is not index or known[1] != len(index):
            if any(issubclass(kind, int | np.integer) for kind in set(map(type, index))):
                rule = "key"
            elif index and all(isinstance(key, str) and _NUMERAL.fullmatch(key) for key in index):
                rule = "ambiguous"
            else:
                rule = "row"
            known = self._integer_rule = (index, len(index), rule)
        return known[2]

    def _append(self, keys: list[Key]) -> None:
        start = self._filled_rows()
        stop = start + len(keys)
        known = self._integer_rule
        if stop > len(self):
            self._resize(stop)
        self.index_to_key[start:stop] = keys
        self.key_to_index.update(zip(keys, range(start, stop), strict=True))
        if known and known[0] is self.key_to_index and known[1:] == (start, "key"):
            self._integer_rule = (known[0], stop, "key")  # Spares a scan for each added id.

    def _resize(self, count: int) -> None:
        if 1 < len(self.vectors_lockf) == len(self.vectors) != count:
            added = np.ones(max(count - len(self.vectors), 0), np.float32)
            self.vectors_lockf = np.concatenate([self.vectors_lockf[:count], added])
        self.vectors = self._resized(None, self.vectors, count)
        for name, column in self.expandos.items():
            self.expandos[name] = self._resized(name, column, count)
        self.norms = None

    def _resized(self, name: str | None, array: NDArray[Any], count: int) -> NDArray[Any]:
        """`array` cut or padded with zeros to `count` rows, with room kept behind it to grow."""
        if count <= len(array):
            return array if count == len(array) else array[:count]
        spare = self._spare.get(name)
        grows_in_place = (
            spare is not None
            and len(spare) >= count
            and spare[: len(array)].__array_interface__ == array.__array_interface__
        )
        if spare is None or not grows_in_place:
            room = max(count, len(array) + len(array) // 4)
            spare = self._spare[name] = np.zeros((room, *array.shape[1:]), array.dtype)
            spare[: len(array)] = array
        else:
            spare[len(array) : count] = 0
        return spare[:count]

    def _column_for(self, name: str, values: Sequence[Any]) -> NDArray[Any]:
        """The array of an attribute, made or widened so that it holds `values` unchanged."""
        numeric = all(isinstance(v, int | float | np.number | np.bool_) for v in values)
        given = np.array(values) if numeric else np.empty(0, object)
        column = self.expandos.get(name, np.zeros(0, given.dtype))
        with np.errstate(invalid="ignore"):
            fits = column.dtype == given.dtype or (
                numeric
                and (column.dtype.kind == "f" or (given.astype(column.dtype) == given).all())
            )
        if not fits:
            column = column.astype(np.promote_types(column.dtype, given.dtype))
        column = self.expandos[name] = self._resized(name, column, len(self))
        return column


def as_list(items: Any) -> list[Any]:
    """The items of an iterable. An array's become plain Python values, which hash faster."""
    return list(items.tolist() if isinstance(items, np.ndarray) and items.ndim == 1 else items)
