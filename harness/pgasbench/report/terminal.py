"""A report on the terminal. Users' text goes through Text, so it is never markup."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from more_itertools import map_reduce
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pgasbench.analysis import wording
from pgasbench.analysis.outcomes import Outcome
from pgasbench.analysis.ranking import Contest, by_pattern
from pgasbench.analysis.recommendation import best_values
from pgasbench.report import answers, findings, tuning
from pgasbench.report.advice import Advice
from pgasbench.report.findings import Answer, Trouble
from pgasbench.report.report import Report
from pgasbench.results.records import FAILURES
from pgasbench.results.repeat import with_config
from pgasbench.results.store import gaps_of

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
    timed = [outcome for outcome in report.outcomes if outcome.seconds]
    marks = findings.headline_marks(report.contests)
    console.print()
    if gaps_of(report.runs):
        console.print(Text("Unfinished: what follows rests on a part of the run.\n", "bold yellow"))
    _print_answers(report.advice, console, config)
    _print_best_values(report.contests, console)
    unranked = findings.unranked(report.contests)
    for contest in unranked[:MAX_ROWS]:
        console.print(_times(contest), Text(findings.grid_marks(contest) + "\n", "dim"))
    if any(contest.fastest for contest in report.contests):
        ranked = [each for each in report.contests if each.example.pattern.ranked]
        console.print(_ranking(ranked, marks))
        notes = [
            wording.method(timed),
            answers.legend(report.contests),
            *([f"Figures above: {', '.join(marks)}."] if marks else []),
            *wording.legends(timed),
        ]
    elif timed and not any(outcome.pattern.ranked for outcome in timed):
        notes = [wording.method(timed)]
    else:
        if report.outcomes:
            console.print(_checklist(report.outcomes))
        caveats = ", ".join(dict.fromkeys(each.caveat for each in timed if each.caveat))
        notes = [f"Marked {caveats}, so there is no ranking." if timed else wording.method(timed)]
    console.print()
    scope = findings.scope(report.runs, report.outcomes)
    console.print(Text(scope, "bold red" if report.failed else "bold"))
    for gap in gaps_of(report.runs):
        console.print(Text(str(gap), "bold yellow"), soft_wrap=True)
    console.print(Text("\n".join(notes)))
    _print_troubles(findings.troubles(report.runs, report.outcomes), console, config)
    for found in findings.diagnoses(report.runs):
        console.print(Text(f"Note on {found.stack or 'this machine'}: {found}", "yellow"))
    for warning in findings.warnings(report.runs):
        console.print(Text(f"Warning: {warning}", "yellow"), soft_wrap=True)
    console.print()
    console.print(Text(f"Report  {report.folder / 'report.html'}"), soft_wrap=True)
    if report.pictures:
        console.print(Text(f"Plots   {report.folder / 'plots'}"), soft_wrap=True)


def _print_answers(advice: Sequence[Advice], console: Console, config: Path | None) -> None:
    for each in (each for each in advice if each.openings):
        for opening in each.openings:
            title = f"{each.title.partition(',')[0]}: {opening.title}"
            console.print(Text(title, "bold underline"))
            _print_opening(opening, console, config)
            console.print()
        for sentence in each.along:
            _indent(console, 0, Text(f"{each.title}: {sentence}"))
        if each.along:
            console.print()
        if each.settings > 2:
            console.print(Text(" ".join([f"{each.title}:", *map(str, each.sentences)]) + "\n"))


def _print_opening(opening: answers.Opening, console: Console, config: Path | None) -> None:
    _indent(console, 2, Text.assemble("Use ", (opening.choice, "bold"), f": {opening.reason}"))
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


def _print_reply(reply: answers.Reply, console: Console, config: Path | None) -> None:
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


def _print_best_values(contests: Sequence[Contest], console: Console) -> None:
    found = [each for each in best_values(contests) if not tuning.is_asked(each)]
    if not found:
        return
    table = _table(*tuning.HEADINGS)
    for row in tuning.rows(found)[:MAX_ROWS]:
        table.add_row(*map(Text, row))
    more = f"The report has {len(found) - MAX_ROWS:,} more.\n" * (len(found) > MAX_ROWS)
    console.print(table, Text(more, "dim"))


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(Text(header), overflow="fold")
    return table


def _times(contest: Contest) -> Table:
    headers, *rows = findings.time_grid(contest)
    table = _table(*headers)
    for column in table.columns[1:]:
        column.justify = "right"
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def _ranking(contests: Sequence[Contest], said_once: Collection[str]) -> Table:
    against = f"Against {findings.baseline_of(contests)}"
    table = _table("Pattern", "Fastest", "Per step", f"{wording.TIMES} floor", against)
    for column in table.columns[2:4]:
        column.justify = "right"
        column.no_wrap = True
    for pattern, group in by_pattern(contests).items():
        answers = findings.answers(group, said_once, MAX_ROWS)
        title = Text(pattern, "bold")
        if len(answers) == 1:
            table.add_row(title, *_cells(answers[0], detailed=True))
            continue
        table.add_row(title)
        for answer in answers:
            cells = _cells(answer, detailed=len(answers) <= MAX_DETAILED_ROWS)
            table.add_row(Text(f" {answer.setting}"), *cells)
        if len(group) > MAX_ROWS:
            table.add_row("", Text(f"{len(group) - MAX_ROWS:,} more in summary.csv", "dim"))
    return table


def _cells(answer: Answer, *, detailed: bool) -> tuple[Text, ...]:
    fastest = Text(answer.fastest, "" if answer.seconds else "dim")
    verdict = Text(answer.verdict)
    verdict.highlight_regex(r"^\S+ faster", "bold green")
    for word, rivals in answer.close:
        more = f" +{len(rivals) - 1}" if rivals[1:] else ""
        told = f"\n{word}: {rivals[0]}{more}" if detailed else f" +{len(rivals)} {word}"
        fastest.append(told, "dim")
    if answer.baseline and detailed:
        verdict.append(f"\nvs {answer.baseline}", "dim")
    if answer.marks:
        fastest.append(f"\n({', '.join(answer.marks)})", "yellow")
    return fastest, Text(answer.seconds), Text(answer.times_floor), verdict


def _checklist(outcomes: Sequence[Outcome]) -> Table:
    """Count statuses by stack and pattern, for a run in which nothing can be ranked."""
    patterns = list(dict.fromkeys(outcome.case.pattern for outcome in outcomes))
    cases = (outcome.case for outcome in outcomes)
    statuses = map_reduce(cases, lambda c: (c.stack, c.pattern), lambda case: case.status)
    table = _table("Stack", *patterns)
    for stack in sorted({stack for stack, _ in statuses}):
        table.add_row(
            Text(stack, "bold"),
            *(_tally(Counter(statuses.get((stack, each), []))) for each in patterns),
        )
    return table


def _tally(statuses: Counter[str]) -> Text:
    return Text("\n").join(
        Text(f"{number} {status}", _colour(status)) for status, number in statuses.most_common()
    )


def _colour(status: str) -> str:
    return "green" if status == "ok" else "red" if status in FAILURES else "yellow"


def _print_troubles(troubles: Sequence[Trouble], console: Console, config: Path | None) -> None:
    if not troubles:
        return
    of_cases = [trouble for trouble in troubles if trouble.run]
    of_stacks = [trouble for trouble in troubles if not trouble.run]
    console.print()
    for trouble in (*of_cases[:MAX_TROUBLES], *of_stacks):
        line = Table.grid(padding=(0, 1))
        line.add_column(min_width=7, style=_colour(trouble.status), no_wrap=True)
        line.add_column(overflow="fold")
        reason = trouble.reason and f": {trouble.reason}"
        count = trouble.count and f" ({trouble.count})"
        line.add_row(trouble.status, Text.assemble((trouble.subject, "bold"), reason, count))
        console.print(line)
        if trouble.run and trouble.log:
            console.print(Text(f"        {trouble.run.folder / trouble.log}"), soft_wrap=True)
        if trouble.repeat:
            console.print(Text(f"        {with_config(trouble.repeat, config)}"), soft_wrap=True)
    if len(of_cases) > MAX_TROUBLES:
        console.print(f"The report lists {len(of_cases) - MAX_TROUBLES} more.")
