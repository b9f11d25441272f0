"""Saving, loading, pickling and copying, shared by every model."""

import warnings
from collections.abc import Callable, Collection
from typing import Any, ClassVar, TypeAlias, TypeVar, cast

from fastwv.formats import gensim_pickle, native
from fastwv.formats.detect import Format, format_of
from fastwv.formats.errors import FormatError
from fastwv.formats.native import Keys, Record
from fastwv.formats.streams import Source, name_of, rereadable

__all__ = ["Keys", "Saveable"]

Model = TypeVar("Model", bound="Saveable")

_Builder: TypeAlias = Callable[[type["Saveable"], dict[str, Any]], "Saveable"]

# The only classes that a file can name: those defined in fastwv.
_CLASSES: dict[str, type["Saveable"]] = {}
# Where a saved state keeps the attributes that the user added.
_ATTRIBUTES = "__attributes__"


class Saveable:
    """Gives `save`, `load`, pickling and copying to a class that can describe its state.

    A subclass defines `_state`, `_from_state` and, if gensim has a class of its name,
    `_from_gensim`. Public attributes that are neither keys of the state nor named in `_unsaved`
    count as the user's own, and are saved too.
    """

    _kind: ClassVar[str]
    #: Public attributes that the state holds under another name, or that are not worth keeping.
    _unsaved: ClassVar[frozenset[str]] = frozenset()
    #: Whether `load` returns any model that the file holds, rather than insisting on this class.
    _loads_any_model: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("fastwv."):
            cls._kind = cls.__name__
            _CLASSES[cls._kind] = cls

    def _state(self) -> dict[str, Any]:
        """JSON data, arrays, `Keys`, other `Saveable` objects, and dicts of these."""
        raise NotImplementedError

    @classmethod
    def _from_state(cls: type[Model], state: dict[str, Any]) -> Model:
        """Rebuild an object from its `_state`, raising ValueError if the parts do not fit."""
        raise NotImplementedError

    @classmethod
    def _from_gensim(cls: type[Model], attributes: dict[str, Any]) -> Model:
        """Build an object from the attributes of gensim 4's object of the same class name."""
        raise ValueError(f"gensim's {cls.__name__} cannot be imported")

    def save(
        self,
        fname_or_handle: Source,
        separately: Collection[str] | None = None,
        sep_limit: int = 10 * 1024**2,
        ignore: Collection[str] = frozenset(),
        pickle_protocol: int = 4,
    ) -> None:
        """Save to one file, atomically and without pickle; a suffix such as .gz compresses it.

        Attributes that you added are kept, except those named in `ignore`. The other options
        steer gensim's pickles and side files, and have no effect here.
        """
        native.write(fname_or_handle, self._record(ignore))

    @classmethod
    def load(cls: type[Model], fname: Source, mmap: str | None = None) -> Model:
        """Load what `save` wrote, in fastwv or in gensim 4. No code from the file is run.

        With ``mmap="r"`` the matrices are mapped read-only, and shared between processes.
        """
        name = name_of(fname)
        with rereadable(fname) as source:
            found = format_of(source)
            if found is Format.NATIVE:
                record, build = native.read(source, mmap), _build_native
            elif found is Format.PICKLE:
                record, build = gensim_pickle.read(source, _CLASSES, mmap), _build_gensim
            else:
                raise FormatError(f"{name} was not written by save(): it is {found.value}")
        return cls._from_record(record, name, build)

    @classmethod
    def _from_record(
        cls: type[Model], record: Record, name: str, build: _Builder | None = None
    ) -> Model:
        """The model in the record of the file `name`, which by default is a native one."""
        saved, build = _class_of(record, name), build or _build_native
        chosen = cls if getattr(cls, "_kind", None) == record.kind else saved
        if not issubclass(chosen, cls) and cls is not Saveable and not cls._loads_any_model:
            raise FormatError(
                f"{name} holds a {record.kind}, not a {cls.__name__}; "
                f"open it with {record.kind}.load() or fastwv.load()"
            )

        def revive(value: Any, into: type[Saveable] | None = None) -> Any:
            if isinstance(value, dict):
                return {key: revive(item) for key, item in value.items()}
            if isinstance(value, Record):
                return build(into or _class_of(value, name), revive(value.state))
            return value

        try:
            return cast(Model, revive(record, chosen))
        except FormatError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise FormatError(f"{name} holds a damaged {record.kind}: {error!r}") from error

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]:
        state = self._state()
        plain = {k: list(v) if isinstance(v, Keys) else v for k, v in state.items()}
        return _rebuild, (type(self), plain), self._added_attributes(state)

    def _added_attributes(self, known: Collection[str]) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not (name.startswith("_") or name in known or name in self._unsaved)
        }

    def _record(self, ignore: Collection[str] = ()) -> Record:
        state = self._state()
        added = {}
        for name, value in self._added_attributes([*state, *ignore]).items():
            if native.can_hold(stored := _records_within(value)):
                added[name] = stored
            else:
                warnings.warn(
                    f"the attribute {name!r} is not saved, since a file cannot hold its "
                    f"{type(value).__name__}; pass ignore=[{name!r}] to leave it out quietly",
                    stacklevel=3,
                )
        return Record(self._kind, _records_within(state) | ({_ATTRIBUTES: added} if added else {}))

    def _adopt(self, attributes: dict[str, Any]) -> None:
        """Sets a file's attributes, but none that would replace a part or a method."""
        for name, value in attributes.items():
            taken = name in vars(self) or callable(getattr(type(self), name, None))
            if not (taken or name.startswith("_") or name in self._unsaved):
                vars(self)[name] = value


def _records_within(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _records_within(item) for key, item in value.items()}
    return value._record() if isinstance(value, Saveable) else value


def _class_of(record: Record, name: str) -> type[Saveable]:
    if record.kind not in _CLASSES:
        raise FormatError(f"{name} holds a {record.kind!r}, which is not a model of this fastwv")
    return _CLASSES[record.kind]


def _build_native(cls: type[Saveable], state: dict[str, Any]) -> Saveable:
    added = state.pop(_ATTRIBUTES, {})
    model = cls._from_state(state)
    model._adopt(added)
    return model


def _build_gensim(cls: type[Saveable], state: dict[str, Any]) -> Saveable:
    return cls._from_gensim(state)


def _rebuild(cls: type[Model], state: dict[str, Any]) -> Model:
    return cls._from_state(state)
