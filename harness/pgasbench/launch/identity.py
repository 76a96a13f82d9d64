"""What a stack's launches depend on, beyond what `doctor` tells of it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from more_itertools import take

from pgasbench.base.paths import cache_folder, fingerprint, home_folder
from pgasbench.launch.loaded import loader_paths
from pgasbench.launch.probe import Usable
from pgasbench.stacks.harmless import is_path, looks_secret, shown, shown_arguments
from pgasbench.stacks.redact import Redactor, recorded_variables
from pgasbench.stacks.runtimes import library_of
from pgasbench.stacks.stack import Stack

# Other variables may name a log or a job's host file, which change from run to run.
NAMES_AN_INPUT = re.compile("PRELOAD|AUDIT|CONF|TUN|RULES|JSON|PARAM", re.IGNORECASE)
SETTINGS_BENEATH = ("ucx/ucx.conf", "libfabric.conf", "ld.so.preload", "~/ucx.conf")


def identity(usable: Usable, redact: Redactor) -> dict[str, str]:
    """Each value is what may be shown, and then a hash of all that it stands for."""
    stack = usable.stack

    def told(text: str, *whole: object) -> str:
        return f"{text} #{fingerprint(*whole)[:8]}".strip()

    def placeless(text: str) -> str:
        return text.replace(str(cache_folder()), "")

    program, *arguments = stack.launcher_template or (stack.launcher, *stack.launcher_arguments)
    launcher = " ".join([program, *shown_arguments(arguments)])
    named = _named_files(" ".join([program, *arguments]))
    libraries, settings = sorted(usable.libraries.items()), list(_settings_files(usable))
    found = {
        "binary": told("", _contents([usable.binary])),
        "launcher": told(redact(launcher), placeless(launcher), _contents(named)),
        "libraries": told(
            " ".join(Path(path).name for path, _ in libraries),
            [(placeless(path), size) for path, size in libraries],
        ),
    }
    if settings:
        found["settings files"] = told(" ".join(x.name for x in settings), _contents(settings))
    for name, value in sorted(_variables(stack).items()):
        inputs = []
        if NAMES_AN_INPUT.search(name):
            inputs = _contents([*_named_files(value), *_preloaded(value, stack)])
        given = value.rstrip("/") if is_path(name, value) else value
        text, end = shown(name, given), "" if name in stack.hidden else redact.value(name, given)
        if end != text or inputs:
            found[f"${name}"] = told(end, placeless(text), inputs)
    return found


def _variables(stack: Stack) -> dict[str, str]:
    """Without search paths, since what was found along them is told, and a set-up's own tokens."""
    variables = recorded_variables(stack.shell.variables | loader_paths()) | stack.environment
    return {
        name: value
        for name, value in variables.items()
        if not (name.endswith("_LIBRARY_PATH") or name in stack.unset)
        and not (name in stack.hidden and (name.endswith("PATH") or looks_secret(name, value)))
    }


def _settings_files(usable: Usable) -> Iterator[Path]:
    """In the user's home, in /etc, and in the etc folder of each install that takes part."""
    stack = usable.stack
    installs = (Path(path).parent.parent for path in (stack.launcher, *usable.libraries))
    folders = sorted({Path("/etc"), *(each / "etc" for each in installs if each.is_absolute())})
    for name in (*SETTINGS_BENEATH, *library_of(stack).settings_files):
        if name.startswith("~/"):
            yield from sorted(home_folder().glob(name.removeprefix("~/")))
        else:
            yield from (path for folder in folders for path in sorted(folder.glob(name)))


def _named_files(text: str) -> Iterator[Path]:
    """The files that a text names by absolute paths, and the settings in the folders."""
    for path in map(Path, dict.fromkeys([text, *re.split(r"[\s:,=]+", text)])):
        with suppress(OSError):
            if path.is_absolute():
                yield from [path] if path.is_file() else sorted(path.glob("*.conf"))


def _preloaded(text: str, stack: Stack) -> Iterator[Path]:
    """The libraries that a text names without a folder, where the loader would find them."""
    search = (loader_paths() | stack.environment).get("LD_LIBRARY_PATH", "").split(":")
    for name in re.findall(r"(?<![^\s:])[^\s:/]+\.so[.\d]*(?![^\s:])", text):
        yield from take(1, filter(os.path.isfile, (Path(folder, name) for folder in search)))


def _contents(files: Iterable[Path]) -> list[str]:
    """What the harness may not read, the ranks cannot read either."""
    contents = []
    for path in files:
        with suppress(OSError):
            contents.append(fingerprint(path.read_bytes()))
    return contents
