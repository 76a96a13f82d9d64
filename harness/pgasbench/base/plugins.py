"""Back ends that one file each adds to a package."""

import importlib
import inspect
import pkgutil
from typing import TypeVar, cast

Plugin = TypeVar("Plugin")


def load_plugins(package: str, interface: type[Plugin]) -> list[Plugin]:
    """An instance of each class that a module of the package derives from the interface."""
    names = (each.name for each in pkgutil.iter_modules(importlib.import_module(package).__path__))
    modules = (importlib.import_module(f"{package}.{name}") for name in names)
    return [
        cast(Plugin, found())
        for module in modules
        for _, found in inspect.getmembers(module, inspect.isclass)
        if found.__module__ == module.__name__ and interface in found.__mro__[1:]
    ]
