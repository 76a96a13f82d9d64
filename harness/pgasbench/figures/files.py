"""Write a sheet as a picture, with its points as tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pgasbench.base.files import csv_record, inert
from pgasbench.figures import tables
from pgasbench.figures.draw import draw_sheet
from pgasbench.figures.look import Look
from pgasbench.figures.sheets import Row, Sheet, paragraphs
from pgasbench.plots.files import save_picture
from pgasbench.results.outputs import STAMP, write_output
from pgasbench.results.records import Value

SUFFIXES = (".pdf", ".png", ".csv", ".svg", ".md", ".tex", ".txt")
STAMPS = {".md": f"\n<!-- {STAMP} -->\n", ".tex": f"% {STAMP}\n", ".txt": f"\n{STAMP}.\n"}
POINTS_SIGNATURE = r"\Apanel,series,curve,x_name,"
MODELLED = "modelled"


def write_sheet(
    sheet: Sheet, folder: Path, suffixes: Sequence[str] = SUFFIXES, look: Look | None = None
) -> list[Path]:
    look = look or Look()
    paths = [folder / f"{sheet.figure.stem}{suffix}" for suffix in suffixes]
    texts = {".md": tables.markdown, ".tex": tables.latex, ".txt": _caption}
    fix = "Draw it elsewhere with --from and --out."
    with look.styled():
        picture = draw_sheet(sheet, look)
        for path in paths:
            if path.suffix == ".csv":
                write_output(path, _points(sheet), POINTS_SIGNATURE, fix)
            elif path.suffix in texts:
                write_output(path, texts[path.suffix](sheet, look) + STAMPS[path.suffix], fix=fix)
            else:
                save_picture(picture, path, fix)
    return paths


def _caption(sheet: Sheet, look: Look) -> str:
    return "\n\n".join([look.label(sheet.figure.heading), *paragraphs(sheet)]) + "\n"


def _points(sheet: Sheet) -> str:
    lines = [_line(sheet, row) for row in sheet.rows]
    columns = list(lines[0])
    return "".join(map(csv_record, [columns, *(map(line.get, columns) for line in lines)]))


def _line(sheet: Sheet, row: Row) -> dict[str, object]:
    low, high = row.y.interval or (None, None)
    line: dict[str, object] = {"panel": row.panel, "series": row.series, "curve": row.curve}
    line |= {"x_name": sheet.x_name, "x": row.x, "y_name": row.quantity, "y": row.y.value}
    if outcome := row.outcome:
        case = outcome.case
        line |= {"y_low": low, "y_high": high, "model": row.model}
        line |= {"variant": case.variant, "stack": case.stack, "ranks": case.ranks}
        line |= {"nodes": outcome.layout.nodes, "launches": len(outcome.times)}
        line["parameters"] = _spell(case.parameters)
        line["marks"] = "; ".join(outcome.marks)
    if case_beyond := row.planned:
        line |= {"variant": case_beyond.variant, "ranks": case_beyond.ranks}
        line |= {"nodes": case_beyond.nodes, "marks": MODELLED}
        line["parameters"] = _spell(case_beyond.parameters)
    return {name: _cell(value) for name, value in line.items()}


def _spell(parameters: Mapping[str, Value]) -> str:
    return " ".join(f"{name}={value}" for name, value in parameters.items())


def _cell(value: object) -> object:
    return f"{value:.7g}" if isinstance(value, float) else inert(value)
