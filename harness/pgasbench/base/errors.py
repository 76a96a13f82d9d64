"""The one error and the one warning that are meant for the user, and common wordings."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class Refused(Exception):
    """A request that cannot be met. The message gives cause and fix; the exit status is 2."""


class Notice(UserWarning):
    """A part of the input was ignored."""


def notice(message: str) -> None:
    """Warn the user. The command line prints each message once, however often it is raised."""
    warnings.warn(message, Notice, stacklevel=1)


def unknown(kind: str, name: str, known: Iterable[str], place: str = "") -> Refused:
    """The error for a name that is not known, with the nearest known one and all the choices."""
    choices = list(dict.fromkeys(known))
    nearest = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    offer = f" Did you mean {nearest[0]!r}?" if nearest else ""
    where = f" {place}" if place else ""
    return Refused(f"Unknown {kind} {name!r}{where}.{offer} Choose from: {', '.join(choices)}.")


def require_known(kind: str, names: Iterable[str], known: Iterable[str], place: str = "") -> None:
    choices = list(known)
    for name in names:
        if name not in choices:
            raise unknown(kind, name, choices, place)


@contextmanager
def refusing(action: str, fix: str = "") -> Iterator[None]:
    """Turn the system's error into "Cannot ACTION: its cause. FIX"."""
    try:
        yield
    except OSError as error:
        raise Refused(f"Cannot {action}: {error.strerror}. {fix}".rstrip()) from error
