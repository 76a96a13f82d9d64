"""Build a user's program or a lesson on the strict layer, with its loads and stores watched."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pgasbench.base.errors import Refused, refusing
from pgasbench.base.files import require_usable_cache
from pgasbench.base.paths import cache_folder, kernel_tree
from pgasbench.base.process import run_program
from pgasbench.stacks import compiling
from pgasbench.stacks.build import REFUSALS, build_strict
from pgasbench.stacks.compiling import DoesNotCompile
from pgasbench.stacks.stack import Stack

# strict/hooks.cpp answers the sanitizer's calls. Unoptimised code keeps every line and load.
# With DWARF 5, addr2line loses the "./" of clang's file names, and misnames the headers of g++.
WATCHING_FLAGS = ("-O0", "-gdwarf-4", "-g1", "-fsanitize=thread", "-fno-builtin")
# glibc before 2.34 keeps dlsym and shm_open in libraries of their own.
SYSTEM_LIBRARIES = ("-pthread", "-ldl", "-lrt") if sys.platform == "linux" else ()
STAND_IN = re.compile(r"^(strict_in_place_of_(\w+)) ", re.MULTILINE)
C_SUFFIX = ".c"
SUFFIXES = (".cpp", C_SUFFIX, ".cc", ".cxx", ".c++", ".C")
COMMENTS = re.compile(rb'"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/', re.DOTALL)
NOT_IN_INTERFACE = re.compile(
    r"\W(\w+)\W (?:is not a member of|in namespace) \Wstrict_upcxx|strict_upcxx::(\w+)\W has not"
)
DEFERS = re.compile(rb"#\s*define\s+UPCXX_DEFER_COMPLETION\s+1\b")
INPUT_NAMES = {"stdin", "scanf", "__isoc99_scanf", "__isoc23_scanf", "getchar", "_ZSt3cin"}
SIGNS = {"upcxx": rb"\bupcxx\b", "shmem": rb"\bshmem(_|\.h)", "mpi": rb"\bMPI_|\bmpi\.h"}
"""In this order, since a program of a PGAS runtime may call MPI too."""


def language_flags(name: str, stack: Stack) -> list[str]:
    """For a source that includes no header of ours."""
    if name.endswith(C_SUFFIX):
        return ["-x", "c"]
    interface = kernel_tree() / "strict" / stack.runtime / "interface.hpp"
    if not interface.is_file():
        return ["-std=c++17"]
    return ["-std=c++17", "-idirafter", str(kernel_tree()), "-include", str(interface)]


def without_comments(code: bytes) -> bytes:
    """The code with neither its comments nor its strings."""
    return COMMENTS.sub(b" ", code)


def runtime_of(sources: Sequence[Path]) -> str | None:
    texts = []
    for path in sources:
        with refusing(f"read {path}", "Check the path."):
            texts.append(without_comments(path.read_bytes()))
    return next((name for name, sign in SIGNS.items() if re.search(sign, b" ".join(texts))), None)


@contextmanager
def built(sources: Sequence[Path], stack: Stack, flags: Sequence[str] = ()) -> Iterator[Path]:
    """Sources are compiled where they are, to find their headers. Nothing is left there."""
    require_usable_cache()
    if not os.access(Path.cwd(), os.X_OK):
        raise Refused(f"The program is built and run in {Path.cwd()}, which is closed. Leave it.")
    with tempfile.TemporaryDirectory(prefix="program-", dir=cache_folder()) as name:
        folder = Path(name)
        options = {os.path.relpath(path): _options_for(path, stack, flags) for path in sources}
        build_strict(stack, target="layer")  # first, so that its failure is not the program's
        try:
            program = build_watched(stack, options, Path.cwd(), folder, _from_anywhere(flags))
        except DoesNotCompile as failure:
            cause = _own_fault(failure, sources, stack, flags, folder)
            raise DoesNotCompile(
                f"{sources[0]} does not compile on {stack.name}: {cause}. "
                "If it needs more sources, name them too; options go in --flags '-DN=8 -Iinclude'."
            ) from failure
        yield program


def _options_for(source: Path, stack: Stack, flags: Sequence[str]) -> list[str]:
    options = [*language_flags(source.name, stack), *flags]
    if DEFERS.search(without_comments(source.read_bytes())):
        options.append("-DUPCXX_DEFER_COMPLETION=1")  # the layer is read before the source
    return options


def _own_fault(
    failure: DoesNotCompile, sources: Sequence[Path], stack: Stack, flags: Sequence[str], out: Path
) -> DoesNotCompile:
    """UPC++'s layer is a header, so the program is at fault only if it fails without it too."""
    if stack.runtime != "upcxx":
        return failure
    paths = [f"./{os.path.relpath(source)}" for source in sources]
    try:
        compiling.compile_in(Path.cwd(), stack, ["-std=c++17", *paths, *flags, "-o", out / "plain"])
    except DoesNotCompile as own:
        return own
    if lacked := NOT_IN_INTERFACE.search(str(failure)):
        raise Refused(f"The strict layer does not model upcxx::{lacked[1] or lacked[2]}.")
    raise Refused(
        f"{sources[0]} compiles with UPC++ {stack.version}, but not on the strict layer: "
        f"{failure}. That is a gap in pgasbench, and no fault of the program."
    )


def _from_anywhere(flags: Sequence[str]) -> list[str]:
    """The link runs in another folder."""

    def absolute(flag: str) -> str:
        option, path = ("-L", flag[2:]) if flag.startswith("-L") else ("", flag)
        return f"{option}{Path(path).absolute()}" if path and os.path.lexists(path) else flag

    return [absolute(flag) for flag in flags]


def reads_input(program: Path) -> bool:
    """Whether a program from `built` uses a library's function that reads standard input."""
    return not INPUT_NAMES.isdisjoint(_tool(program.parent, "nm", "-u", "whole.o").split())


def build_watched(
    stack: Stack,
    sources: Mapping[str, Sequence[str]],
    source_folder: Path,
    folder: Path,
    link_flags: Sequence[str] = (),
) -> Path:
    """Compile each source with its options, and link them with the layer into `folder`.

    The sources are named by their paths from `source_folder`.
    """
    layer = build_strict(stack, target="layer")
    objects = []
    for number, (name, options) in enumerate(sources.items()):
        objects.append(f"{number}.o")
        line = [*options, *WATCHING_FLAGS, "-c", f"./{name}", "-o", str(folder / objects[-1])]
        compiling.compile_in(source_folder, stack, line)
    return _link(stack, folder, objects, layer, link_flags)


def _link(
    stack: Stack, folder: Path, objects: Sequence[str], layer: Path, flags: Sequence[str]
) -> Path:
    """The program's main, and its calls of exit and the like, go to the layer's stand-ins."""
    stand_ins = STAND_IN.findall(_tool(folder, "nm", "-P", "-g", layer))
    _tool(folder, "ld", "-r", *objects, "-o", "whole.o")
    own = re.findall(r"^(\S+) [^U]", _tool(folder, "nm", "-P", "-g", "whole.o"), re.MULTILINE)
    renamed = [(old, new) for new, old in stand_ins if old == "main" or old not in own]
    _tool(folder, "objcopy", *(f"--redefine-sym={old}={new}" for old, new in renamed), "whole.o")
    refusals = _tool(folder, "sh", kernel_tree() / REFUSALS, "whole.o", layer)
    (folder / "refusals.cxx").write_text(refusals)
    line = ["-O0", "whole.o", "refusals.cxx", str(layer), "-o", "draft", *flags, *SYSTEM_LIBRARIES]
    try:
        compiling.compile_in(folder, stack, line)
    except DoesNotCompile as failure:
        names = re.findall(r"undefined (?:reference to .|symbol: )([^'\n]+)", failure.output)
        missing = ", ".join(dict.fromkeys(n.removeprefix("strict_in_place_of_") for n in names))
        cause = f"nothing defines {missing}" if missing else str(failure)
        raise DoesNotCompile(cause, failure.output) from failure
    return (folder / "draft").replace(folder / "program")


def _tool(folder: Path, *command: str | Path) -> str:
    try:
        done = run_program(command, folder=folder)
    except OSError as error:
        raise Refused(f"Cannot start {command[0]}: {error.strerror}. Install binutils.") from error
    if done.returncode != 0:
        raise DoesNotCompile(" ".join(done.stderr.split())[:300], done.stderr)
    return done.stdout
