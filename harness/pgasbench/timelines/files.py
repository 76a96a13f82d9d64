"""A timeline's files: a trace in the Trace Event format, which Perfetto opens, and two pictures."""

import json
from pathlib import Path

from pgasbench.base.errors import Refused, refusing
from pgasbench.base.paths import numbered
from pgasbench.results.outputs import write_output
from pgasbench.timelines import events, sequence
from pgasbench.timelines.events import Timeline
from pgasbench.timelines.sequence import Ordering

PICTURES = (".png", ".svg")
FIX = "Choose another folder."


def write_trace(timeline: Timeline | Ordering, path: Path) -> None:
    """Write the JSON with one event on each line."""
    if isinstance(timeline, Ordering):
        about, listed = timeline.model_dump_json(), sequence.trace_events(timeline)
    else:
        about, listed = timeline.origin.model_dump_json(), events.trace_events(timeline)
    lines = ",\n".join(json.dumps(event, separators=(",", ":")) for event in listed)
    text = f'{{"otherData":{about},\n"traceEvents":[\n{lines}\n]}}\n'
    write_output(path, text, fix=FIX)


def read_trace(path: Path) -> Timeline | Ordering:
    try:
        document = json.loads(path.read_bytes())
        if "moments" in document["otherData"]:
            return Ordering.model_validate(document["otherData"])
        return events.timeline_of(document["otherData"], document["traceEvents"])
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise Refused(
            f"{path} is no whole trace. Name one that `pgasbench trace` wrote."
        ) from error


def store_trace(timeline: Timeline | Ordering, folder: Path, name: str) -> Path:
    """Write a trace under a numbered name that no earlier trace or picture in the folder has."""
    with refusing(f"write a trace to {folder}", FIX):
        stem = next(stem for stem in numbered(name) if not _is_taken(folder, stem))
    path = folder / f"{stem}.json"
    write_trace(timeline, path)
    return path


def _is_taken(folder: Path, stem: str) -> bool:
    return any((folder / f"{stem}{suffix}").exists() for suffix in (".json", *PICTURES))


def write_pictures(timeline: Timeline | Ordering, trace: Path, folder: Path) -> list[Path]:
    import matplotlib  # it is slow to load

    from pgasbench.plots.files import save_picture
    from pgasbench.plots.style import RC
    from pgasbench.timelines.picture import draw_timeline
    from pgasbench.timelines.sequence_picture import draw_ordering

    paths = [folder / f"{trace.stem}{suffix}" for suffix in PICTURES]
    with matplotlib.rc_context(RC | {"svg.fonttype": "none", "svg.hashsalt": "pgasbench"}):
        if isinstance(timeline, Ordering):
            figure = draw_ordering(timeline)
        else:
            figure = draw_timeline(timeline)
        for path in paths:
            save_picture(figure, path, FIX)
    return paths
