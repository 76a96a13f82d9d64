"""Sweeps of the environment, such as `--env UCX_RNDV_THRESH=4k,64k`."""

import csv
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from pgasbench.results.records import Value, is_variable
from pgasbench.stacks.harmless import looks_secret
from pgasbench.stacks.runtimes import BUILD_VARIABLES
from pgasbench.study import sweeps

RANGE = re.compile(r"[0-9]\w*\.\.[0-9]\w*")
OF_THE_BUILD = re.compile(
    r"(\w+_)?(CXX|(C|CXX|CPP|LD)FLAGS)|CC|UPCXX_(CODEMODE|THREADMODE|NETWORK|INSTALL)"
)
WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,14}")


def read(given: object) -> dict[str, tuple[str, ...]]:
    """Each variable's values, from a study's table or from the command line's NAME=A,B."""
    if isinstance(given, Mapping):
        return {_name(name): _values(name, values) for name, values in given.items()}
    table = {}
    for assignment in given if isinstance(given, list | tuple) else [given]:
        name, equals, values = str(assignment).partition("=")
        if not equals:
            raise ValueError(f"{name} has no value; write NAME=A,B, as in UCX_RNDV_THRESH=4k,64k")
        if name.strip() in table:
            raise ValueError(f"{name} is named twice; list its values once, as {name}=A,B")
        table[name.strip()] = values
    return read(table)


def combinations(table: Mapping[str, Sequence[str]]) -> Iterator[dict[str, Value]]:
    """Every setting of the variables. Where all values of one are whole numbers, they are ints."""
    axes: list[Sequence[Value]] = [
        [int(value) for value in values] if all(map(WHOLE_NUMBER.fullmatch, values)) else values
        for values in table.values()
    ]
    return (dict(zip(table, choice, strict=True)) for choice in itertools.product(*axes))


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or not is_variable(name):
        raise ValueError(
            f"{name!r} is no variable's name; write it with its capitals, as in UCX_TLS, "
            "or give a pattern's parameter to --set"
        )
    if name in BUILD_VARIABLES or OF_THE_BUILD.fullmatch(name):
        raise ValueError(
            f"{name} takes effect before a launch, when the kernels are built, so every value "
            "would time the same binary; give each value a stack of its own in a stack file"
        )
    return name


def _values(name: str, given: object) -> tuple[str, ...]:
    """An array's items are taken whole, so they may hold commas. So may text in double quotes."""
    items = given if isinstance(given, list | tuple) else [given]
    if not items or not all(type(item) in (str, int, float) for item in items):
        raise ValueError(f'give {name} a value in quotes, or a list such as ["1", "2"]')
    texts = [str(item) for item in items]
    if not all(text.isprintable() for text in texts):
        raise ValueError(f"a value of {name} holds a control character; remove it")
    if isinstance(given, str) and given:
        try:
            texts = [
                x.strip() for x in next(csv.reader([given], skipinitialspace=True, strict=True))
            ]
        except csv.Error as error:
            raise ValueError(f"{name}: {error}; put a whole value in double quotes") from error
    ranges = (sweeps.expand([text], "bytes") if RANGE.fullmatch(text) else [text] for text in texts)
    values = tuple(dict.fromkeys(itertools.chain(*ranges)))
    if any(looks_secret(name, value) for value in values if value):
        raise ValueError(f"{name} may hold a secret; export it instead")
    return values
