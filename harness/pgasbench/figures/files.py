"""Write a figure as a picture, with its points as tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pgasbench.base.files import csv_record, inert
from pgasbench.figures import tables
from pgasbench.figures.data import FigureData, FigureRow, paragraphs
from pgasbench.figures.draw import draw_figure
from pgasbench.figures.style import FigureStyle
from pgasbench.plots.files import save_picture
from pgasbench.results.outputs import STAMP, write_output
from pgasbench.results.records import Value

SUFFIXES = (".pdf", ".png", ".csv", ".svg", ".md", ".tex", ".txt")
STAMPS = {".md": f"\n<!-- {STAMP} -->\n", ".tex": f"% {STAMP}\n", ".txt": f"\n{STAMP}.\n"}
POINTS_SIGNATURE = r"\Apanel,series,curve,x_name,"
MODELLED = "modelled"


def write_figure(
    data: FigureData,
    folder: Path,
    suffixes: Sequence[str] = SUFFIXES,
    style: FigureStyle | None = None,
) -> list[Path]:
    style = style or FigureStyle()
    paths = [folder / f"{data.figure.stem}{suffix}" for suffix in suffixes]
    texts = {".md": tables.markdown, ".tex": tables.latex, ".txt": _caption}
    fix = "Draw it elsewhere with --from and --out."
    with style.styled():
        picture = draw_figure(data, style)
        for path in paths:
            if path.suffix == ".csv":
                write_output(path, _points(data), POINTS_SIGNATURE, fix)
            elif path.suffix in texts:
                write_output(path, texts[path.suffix](data, style) + STAMPS[path.suffix], fix=fix)
            else:
                save_picture(picture, path, fix)
    return paths


def _caption(data: FigureData, style: FigureStyle) -> str:
    return "\n\n".join([style.label(data.figure.heading), *paragraphs(data)]) + "\n"


def _points(data: FigureData) -> str:
    lines = [_line(data, row) for row in data.rows]
    columns = list(lines[0])
    return "".join(map(csv_record, [columns, *(map(line.get, columns) for line in lines)]))


def _line(data: FigureData, row: FigureRow) -> dict[str, object]:
    low, high = row.y.interval or (None, None)
    line: dict[str, object] = {"panel": row.panel, "series": row.series, "curve": row.curve}
    line |= {"x_name": data.x_name, "x": row.x, "y_name": row.quantity, "y": row.y.value}
    if outcome := row.outcome:
        case = outcome.case
        line |= {"y_low": low, "y_high": high, "model": row.model}
        line |= {"variant": case.variant, "stack": case.stack, "ranks": case.ranks}
        line |= {"nodes": outcome.layout.nodes, "launches": len(outcome.times)}
        line["parameters"] = _spell(case.parameters)
        line["marks"] = "; ".join(outcome.marks)
    if planned := row.planned:
        line |= {"variant": planned.variant, "ranks": planned.ranks}
        line |= {"nodes": planned.nodes, "marks": MODELLED}
        line["parameters"] = _spell(planned.parameters)
    return {name: _cell(value) for name, value in line.items()}


def _spell(parameters: Mapping[str, Value]) -> str:
    return " ".join(f"{name}={value}" for name, value in parameters.items())


def _cell(value: object) -> object:
    return f"{value:.7g}" if isinstance(value, float) else inert(value)
