"""Find the back ends of a package (libraries, launchers, schedulers), each added by one file."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable
from typing import TypeVar

from pgasbench.base.errors import Refused

Plugin = TypeVar("Plugin")


class NameTaken(Refused):
    """Two back ends of one kind have the same name."""

    def __init__(self, kind: str, name: str, first: object, second: object) -> None:
        super().__init__(
            f"The {kind} name {name!r} is used twice: by {_origin(first)} and by "
            f"{_origin(second)}. Rename one, or remove its file."
        )
        self.kind, self.name = kind, name


def load_plugins(package: str, interface: type[Plugin]) -> list[Plugin]:
    """Instantiate each subclass of `interface` that a module of the package defines."""
    plugins = []
    for entry in pkgutil.iter_modules(importlib.import_module(package).__path__):
        module = importlib.import_module(f"{package}.{entry.name}")
        for _, member in inspect.getmembers(module, inspect.isclass):
            if member.__module__ == module.__name__ and issubclass(member, interface):
                plugins.append(member())
    return plugins


def by_name(
    kind: str, plugins: Iterable[Plugin], names: Callable[[Plugin], Iterable[str]]
) -> dict[str, Plugin]:
    """Index back ends by each of their names. Raises NameTaken if two share one."""
    index: dict[str, Plugin] = {}
    for plugin in plugins:
        for name in names(plugin):
            if index.setdefault(name, plugin) is not plugin:
                raise NameTaken(kind, name, index[name], plugin)
    return index


def _origin(plugin: object) -> str:
    return f"class {type(plugin).__name__} in {inspect.getfile(type(plugin))}"
