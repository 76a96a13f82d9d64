"""A figure's points as a table for a paper, in Markdown or LaTeX."""

import re

import pandas as pd
from more_itertools import map_reduce

from pgasbench.analysis import wording
from pgasbench.figures.data import FigureData
from pgasbench.figures.style import FigureStyle

# What pandas leaves unescaped.
# After the end of a row, LaTeX would take a bracket or a star for an option.
EXTRA_LATEX_ESCAPES = str.maketrans(
    {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", wording.DASH: "--"}
    | {sign: f"{{{sign}}}" for sign in "[*"}
)
OWN_HEADINGS = ("Panel", "Series", "Model")


def markdown(data: FigureData, style: FigureStyle) -> str:
    table = _table(data, style)
    rule = ["---"] * len(table.columns)
    head, *body = (
        [re.sub(r"[\\|*_`<>\[\]$&~]", r"\\\g<0>", cell) for cell in line]
        for line in (table.columns, *table.to_numpy())
    )
    return "".join(f"| {' | '.join(line)} |\n" for line in (head, rule, *body))


def latex(data: FigureData, style: FigureStyle) -> str:
    """A `tabular`, which needs the package booktabs."""
    return _table(data, style).to_latex(index=False, escape=True).translate(EXTRA_LATEX_ESCAPES)


def _table(data: FigureData, style: FigureStyle) -> pd.DataFrame:
    lines = []
    for (panel, label, x), rows in map_reduce(data.rows, lambda r: (r.panel, r.label, r.x)).items():
        line = {"Panel": style.label(panel), "Series": style.label(label)}
        line[data.x_label] = data.spell_x(x)
        for row in rows:
            spell = "{:.0%}".format if data.is_fraction(row.quantity) else wording.count
            line[row.quantity] = spell(row.y.value)
            if row.y.interval:
                line[row.quantity] += f" ({wording.DASH.join(map(spell, row.y.interval))})"
            if row.model is not None:
                line["Model"] = spell(row.model)
        lines.append(line)
    lines += [{"Series": sentence} for sentence in data.unfinished]
    table = pd.DataFrame(lines).fillna("")
    table = table.loc[:, (table != "").any()]
    return table.rename(columns=lambda name: name if name in OWN_HEADINGS else style.label(name))
