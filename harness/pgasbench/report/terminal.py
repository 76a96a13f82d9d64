"""A report on the terminal. Users' text goes through Text, so it is never markup."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from more_itertools import map_reduce
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pgasbench.analysis import wording
from pgasbench.analysis.answers import Answers, Extent, PatternAnswer
from pgasbench.analysis.best_values import BestValue
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest
from pgasbench.report import coverage, openings, tables
from pgasbench.report.advice import advice_for
from pgasbench.report.report import Report
from pgasbench.results.records import FAILURES
from pgasbench.results.repeat import with_config

MAX_DETAILED_ROWS = 4
"""A pattern with more settings than this gets one line for each."""
MAX_ROWS = 24
MAX_TROUBLES = 12
MAX_REPLIES = 16
VERDICT_STYLES = {
    "faster": "bold green",
    "slower": "bold red",
    "equal": "bold",
    "undecided": "yellow",
}


def print_result(report: Report, console: Console, config: Path | None = None) -> None:
    """Print the answers, who won, what failed or was skipped, and where the files are."""
    answers = report.answers
    console.print()
    if answers.scope.gaps:
        console.print(Text("Unfinished: what follows rests on a part of the run.\n", "bold yellow"))
    for pattern in answers.patterns:
        if pattern.openings:
            _print_pattern(pattern, console, config)
    _print_best_values(answers.best_values, console)
    for contest in answers.unranked[:MAX_ROWS]:
        marks = wording.marks_by_stack([standing.outcome for standing in contest.timed])
        console.print(_times(contest), Text(marks + "\n", "dim"))
    if answers.scope.extent is Extent.RANKING:
        console.print(_recommendations(answers))
    elif answers.scope.extent is not Extent.TIMES and report.outcomes:
        console.print(_checklist(report.outcomes))
    console.print()
    console.print(
        Text(coverage.scope_text(answers.scope), "bold red" if answers.failed else "bold")
    )
    for gap in answers.scope.gaps:
        console.print(Text(str(gap), "bold yellow"), soft_wrap=True)
    console.print(Text("\n".join(_notes(answers, report.outcomes))))
    _print_troubles(answers, console, config)
    for found in answers.diagnoses:
        console.print(Text(f"Note on {found.stack or 'this machine'}: {found}", "yellow"))
    for warning in coverage.warnings(report.runs):
        console.print(Text(f"Warning: {warning}", "yellow"), soft_wrap=True)
    console.print()
    console.print(Text(f"Report  {report.folder / 'report.html'}"), soft_wrap=True)
    if report.pictures:
        console.print(Text(f"Plots   {report.folder / 'plots'}"), soft_wrap=True)


def _notes(answers: Answers, outcomes: Sequence[Outcome]) -> list[str]:
    """How to read the numbers above."""
    if answers.scope.extent is Extent.MARKED_TIMES:
        return [f"Marked {', '.join(answers.scope.caveats)}, so there is no ranking."]
    timed = [outcome for outcome in outcomes if outcome.seconds]
    notes = [wording.method(timed)]
    if answers.scope.extent is Extent.RANKING:
        notes.append(openings.legend(answers.shares))
        if answers.marks:
            notes.append(f"Figures above: {', '.join(answers.marks)}.")
        notes += wording.legends(timed)
    return notes


def _print_pattern(answer: PatternAnswer, console: Console, config: Path | None) -> None:
    advice = advice_for(answer)
    for opening in advice.openings:
        console.print(Text(f"{answer.pattern.name}: {opening.title}", "bold underline"))
        _print_opening(opening, console, config)
        console.print()
    for sentence in advice.question_changes:
        _indent(console, 0, Text(f"{advice.title}: {sentence}"))
    if advice.question_changes:
        console.print()
    if answer.ranked_settings > 2:
        console.print(Text(" ".join([f"{advice.title}:", *map(str, advice.leads)]) + "\n"))


def _print_opening(opening: openings.Opening, console: Console, config: Path | None) -> None:
    _indent(console, 2, Text.assemble("Use ", (opening.choice, "bold"), f": {opening.support}"))
    if opening.why:
        _indent(console, 6, Text(opening.why, "dim"))
    if len(opening.runtimes) > 1:
        for runtime, choice in opening.runtimes.items():
            _indent(console, 4, Text(f"In {runtime}: {choice}"))
    for topic, replies in opening.featured.items():
        _indent(console, 2, Text(topic, "bold"))
        for reply in replies[:MAX_REPLIES]:
            _print_reply(reply, console, config)
        if len(replies) > MAX_REPLIES:
            _indent(console, 4, Text(f"The report has {len(replies) - MAX_REPLIES} more.", "dim"))


def _print_reply(reply: openings.ReplyText, console: Console, config: Path | None) -> None:
    verdict = reply.verdict, VERDICT_STYLES[reply.verdict]
    _indent(console, 4, Text.assemble(f"{reply.sides}: ", verdict, f", {reply.ratio}"))
    if reply.why:
        _indent(console, 6, Text(reply.why, "dim"))
    if reply.command:
        line = f"      To decide it: {with_config(reply.command, config)}"
        console.print(Text(line, "dim"), soft_wrap=True)


def _indent(console: Console, columns: int, text: Text) -> None:
    for line in text.wrap(console, max(console.width - columns, 1)):
        line.rstrip()
        console.print(Text(" " * columns) + line)


def _print_best_values(best_values: Sequence[BestValue], console: Console) -> None:
    rows = tables.best_value_rows([found for found in best_values if not found.is_asked])
    if not rows:
        return
    table = _table(*tables.BEST_VALUE_HEADINGS)
    for row in rows[:MAX_ROWS]:
        table.add_row(*map(Text, row))
    more = f"The report has {len(rows) - MAX_ROWS:,} more.\n" if len(rows) > MAX_ROWS else ""
    console.print(table, Text(more, "dim"))


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(Text(header), overflow="fold")
    return table


def _times(contest: Contest) -> Table:
    headers, *rows = tables.time_grid(contest)
    table = _table(*headers)
    for column in table.columns[1:]:
        column.justify = "right"
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def _recommendations(answers: Answers) -> Table:
    against = f"Against {tables.baseline_name(answers)}"
    table = _table("Pattern", "Recommended", "Per step", f"{wording.TIMES} floor", against)
    for column in table.columns[2:4]:
        column.justify = "right"
        column.no_wrap = True
    for part in tables.choice_tables(answers, MAX_ROWS):
        title = Text(part.pattern, "bold")
        if part.settings == 1:
            table.add_row(title, *_cells(part.rows[0], detailed=True))
            continue
        table.add_row(title)
        for row in part.rows:
            cells = _cells(row, detailed=part.settings <= MAX_DETAILED_ROWS)
            table.add_row(Text(f" {row.setting}"), *cells)
        if part.settings > MAX_ROWS:
            table.add_row("", Text(f"{part.settings - MAX_ROWS:,} more in summary.csv", "dim"))
    return table


def _cells(row: tables.ChoiceRow, *, detailed: bool) -> tuple[Text, ...]:
    choice = Text(row.choice, "" if row.standing else "dim")
    for word, rivals in row.close.items():
        if detailed:
            more = f" +{len(rivals) - 1}" if len(rivals) > 1 else ""
            choice.append(f"\n{word}: {rivals[0]}{more}", "dim")
        else:
            choice.append(f" +{len(rivals)} {word}", "dim")
    if row.marks:
        choice.append(f"\n({', '.join(row.marks)})", "yellow")
    verdict = Text(row.verdict)
    if row.standing and row.standing.speedup and row.standing.speedup.verdict() == "faster":
        verdict.stylize(VERDICT_STYLES["faster"])
    if row.baseline and detailed:
        verdict.append(f"\nvs {row.baseline}", "dim")
    return choice, Text(row.seconds), Text(row.times_floor), verdict


def _checklist(outcomes: Sequence[Outcome]) -> Table:
    """Count statuses by stack and pattern, for a run in which nothing can be ranked."""
    patterns = list(dict.fromkeys(outcome.case.pattern for outcome in outcomes))
    cases = (outcome.case for outcome in outcomes)
    statuses = map_reduce(cases, lambda c: (c.stack, c.pattern), lambda case: case.status)
    table = _table("Stack", *patterns)
    for stack in sorted({stack for stack, _ in statuses}):
        table.add_row(
            Text(stack, "bold"),
            *(_tally(Counter(statuses.get((stack, pattern), []))) for pattern in patterns),
        )
    return table


def _tally(statuses: Counter[str]) -> Text:
    return Text("\n").join(
        Text(f"{number} {status}", _colour(status)) for status, number in statuses.most_common()
    )


def _colour(status: str) -> str:
    if status in FAILURES:
        return "red"
    return "green" if status == "ok" else "yellow"


def _print_troubles(answers: Answers, console: Console, config: Path | None) -> None:
    texts = [coverage.trouble_text(trouble) for trouble in answers.troubles[:MAX_TROUBLES]]
    texts += coverage.skipped_texts(answers)
    if texts:
        console.print()
    for text in texts:
        line = Table.grid(padding=(0, 1))
        line.add_column(min_width=7, style=_colour(text.status), no_wrap=True)
        line.add_column(overflow="fold")
        reason = f": {text.reason}" if text.reason else ""
        count = f" ({text.count})" if text.count else ""
        line.add_row(text.status, Text.assemble((text.subject, "bold"), reason, count))
        console.print(line)
        if text.trouble and text.trouble.log:
            log = text.trouble.run.folder / text.trouble.log
            console.print(Text(f"        {log}"), soft_wrap=True)
        if text.repeat:
            console.print(Text(f"        {with_config(text.repeat, config)}"), soft_wrap=True)
    if len(answers.troubles) > MAX_TROUBLES:
        console.print(f"The report lists {len(answers.troubles) - MAX_TROUBLES} more.")
