"""Values of `--env` that a run may not store. It stores stand-ins, and the cache the values."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pgasbench.base.errors import Refused
from pgasbench.base.files import PRIVATE, replace_bytes, writing_to_cache
from pgasbench.base.paths import cache_root, fingerprint
from pgasbench.results.records import Value
from pgasbench.stacks.harmless import STAND_IN, is_harmless, is_path, stand_in


def with_stand_ins(
    table: Mapping[str, Sequence[str]], say: Callable[[str], None]
) -> dict[str, tuple[str, ...]]:
    def storable(name: str, value: str) -> str:
        if STAND_IN.fullmatch(value) or (is_harmless(name, value) and not is_path(name, value)):
            return value
        shown = stand_in(name, value)
        with writing_to_cache():
            _place(name, shown).parent.mkdir(parents=True, exist_ok=True)
            replace_bytes(_place(name, shown), os.fsencode(value), PRIVATE)
        say(f"Value {table[name].index(value) + 1} of {name} is stored and shown as {shown!r}.")
        return shown

    return {name: tuple(storable(name, value) for value in table[name]) for name in table}


def real_values(variables: Mapping[str, Value]) -> dict[str, Value]:
    return {name: _real(name, value) for name, value in variables.items()}


def _real(name: str, value: Value) -> Value:
    if not STAND_IN.fullmatch(str(value)):
        return value
    try:
        return os.fsdecode(_place(name, str(value)).read_bytes())
    except OSError as error:
        raise Refused(
            f"{value!r} stands for a value of {name} that this cache does not hold. Give the value "
            f"once, and try again: pgasbench plan rate --env {name}=VALUE"
        ) from error


def _place(name: str, shown: str) -> Path:
    return cache_root() / "values" / fingerprint(name, shown)
