"""Programs that only say what a scheduler's or a library's would."""

import shlex


def program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def saying(text, complaint="", status=0):
    """The body of a program that also notes its call in the file `calls` beside it."""
    return (
        'echo "${0##*/} $*" >>"${0%/*}/calls"\n'
        f"printf %s {shlex.quote(text)}; printf %s {shlex.quote(complaint)} >&2; exit {status}"
    )
