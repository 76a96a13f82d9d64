"""Hash what a stack's times depend on: its binary, launcher, libraries, files and variables."""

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
COMMON_SETTINGS_FILES = ("ucx/ucx.conf", "libfabric.conf", "ld.so.preload", "~/ucx.conf")


def identity(usable: Usable, redact: Redactor) -> dict[str, str]:
    """The stack's `identity` in run.json. Each value is a text that may be shown, and a hash."""
    stack = usable.stack
    found = {
        "binary": _hashed("", _contents([usable.binary])),
        "launcher": _launcher(stack, redact),
        "libraries": _libraries(usable),
    }
    if settings := list(_settings_files(usable)):
        names = " ".join(path.name for path in settings)
        found["settings files"] = _hashed(names, _contents(settings))
    for name, value in sorted(_variables(stack).items()):
        if entry := _variable(stack, name, value, redact):
            found[f"${name}"] = entry
    return found


def _hashed(shown_text: str, *parts: object) -> str:
    return f"{shown_text} #{fingerprint(*parts)[:8]}".strip()


def _without_cache(text: str) -> str:
    """A set-up stays the same when the cache moves."""
    return text.replace(str(cache_folder()), "")


def _launcher(stack: Stack, redact: Redactor) -> str:
    program, *arguments = stack.launcher_template or (stack.launcher, *stack.launcher_arguments)
    line = " ".join([program, *shown_arguments(arguments)])
    files = _named_files(" ".join([program, *arguments]))
    return _hashed(redact(line), _without_cache(line), _contents(files))


def _libraries(usable: Usable) -> str:
    sizes = sorted(usable.libraries.items())
    names = " ".join(Path(path).name for path, _ in sizes)
    return _hashed(names, [(_without_cache(path), size) for path, size in sizes])


def _variable(stack: Stack, name: str, value: str, redact: Redactor) -> str:
    """An entry for a variable that names files, or whose stored value is shortened. Else empty."""
    contents = []
    if NAMES_AN_INPUT.search(name):
        contents = _contents([*_named_files(value), *_preloaded(value, stack)])
    if is_path(name, value):
        value = value.rstrip("/")
    whole = shown(name, value)
    stored = "" if name in stack.hidden else redact.value(name, value)
    if stored == whole and not contents:
        return ""
    return _hashed(stored, _without_cache(whole), contents)


def _variables(stack: Stack) -> dict[str, str]:
    """The variables that belong to the set-up.

    Search paths are left out, since the libraries found along them are hashed. So are the secrets
    that set-up lines make, which may differ from run to run.
    """

    def belongs(name: str, value: str) -> bool:
        if name.endswith("_LIBRARY_PATH") or name in stack.unset:
            return False
        if name in stack.hidden:
            return not name.endswith("PATH") and not looks_secret(name, value)
        return True

    variables = recorded_variables(stack.shell.variables | loader_paths()) | stack.environment
    return {name: value for name, value in variables.items() if belongs(name, value)}


def _settings_files(usable: Usable) -> Iterator[Path]:
    """In the user's home, in /etc, and in the etc folder of each install that takes part."""
    stack = usable.stack
    installs = (Path(path).parent.parent for path in (stack.launcher, *usable.libraries))
    folders = sorted({Path("/etc"), *(root / "etc" for root in installs if root.is_absolute())})
    for name in (*COMMON_SETTINGS_FILES, *library_of(stack).settings_files):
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
    """The files' hashes. An unreadable file is skipped, since the ranks cannot read it either."""
    contents = []
    for path in files:
        with suppress(OSError):
            contents.append(fingerprint(path.read_bytes()))
    return contents
