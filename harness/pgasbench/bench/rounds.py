"""Carry out a bench: screen our variants, let them take turns with the peers, measure memory."""

import random
import tempfile
from collections.abc import Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from pgasbench.analysis.outcomes import gather
from pgasbench.base.errors import Refused
from pgasbench.bench import page, workload
from pgasbench.bench.foreign import PeerSample, launch_peer
from pgasbench.bench.memory import Footprint, sampling
from pgasbench.bench.osu import find_osu
from pgasbench.bench.peers import Absent, Peer, build_baselines, find_bale, find_prk
from pgasbench.bench.targets import Evidence
from pgasbench.launch.choice import Choice, choose
from pgasbench.launch.launch import Launch
from pgasbench.results import machine
from pgasbench.results.outputs import write_output
from pgasbench.results.records import FAILURES, Record
from pgasbench.results.store import read_run
from pgasbench.running.loop import Observer, RunLoop, new_run, require_folder
from pgasbench.running.preparation import assign, describe_run, require_launches, schedule
from pgasbench.stacks.config import Site
from pgasbench.stacks.redact import Redactor
from pgasbench.study.cases import Case, Planner
from pgasbench.study.request import Request, make_plan
from pgasbench.study.room import require_memory
from pgasbench.study.study import Study

SCREENING_FOLDER = "heats"
MEMORY_FOLDER = "memory"
PEERS_FILE = "peers.jsonl"
ABSENT_FILE = "absent.jsonl"
MEMORY_FILE = "memory.jsonl"
KEPT = 2
BRIEF_SECONDS = 0.02
EMPTY_SECONDS = 0.3
"""Long enough for the sampler to see a launch that has nothing to set up."""

Entry = tuple[str, Case]
"""A stack's name and a case to run on it."""


def append(path: Path, records: Iterable[Record]) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.writelines(f"{record.model_dump_json()}\n" for record in records)


@dataclass
class Bench:
    planner: Planner
    stacks: Choice
    settings: Study
    """Gives the seed, the number of rounds and the time limit."""
    folder: Path
    observer: Observer
    site: Site

    @classmethod
    def of(
        cls, request: Request, folder: Path, planner: Planner, observer: Observer, site: Site
    ) -> "Bench":
        if machine.allowed_cpus() < workload.RANKS:
            raise Refused("bench pins two ranks, and only one CPU is allowed here. Use `run`.")
        study = make_plan(request.of("rate"), planner, site).study
        settings = study.but(cases=(), description="pgasbench bench")
        require_folder(folder, planner)
        found = choose(planner, site, settings.stacks)
        if not (usable := tuple(each for each in found.usable if each.stack.shared_memory)):
            raise Refused(f"bench needs a usable stack with shared memory.{found.causes}")
        return cls(planner, Choice(usable, found.unusable), settings, folder, observer, site)

    def carry_out(
        self, osu: Sequence[str], prk: str | None, bale: str | None = None
    ) -> tuple[str, str, bool]:
        """Return the tables, their headline rows, and whether any of our cases failed."""
        outside = [*find_osu(osu, self.stacks.usable), *find_prk(prk, self.stacks.usable)]
        outside += (histo := list(find_bale(bale, self.stacks.usable)))
        beside_histo = [
            (stack, case)
            for stack in {each.stack.name for each in histo if isinstance(each, Peer)}
            for case in workload.UPDATES.cases(self.planner, workload.UPDATES_VARIANTS)
        ]
        entries = [*self._fixed(), *self._growing(), *self._screened(), *beside_histo]
        require_memory([case for _, case in entries + self._for_memory()])
        groups = [problem.group(self.planner, names) for problem, names in workload.FIXED]
        study = self.settings.but(cases=tuple(groups))
        redact = Redactor(each.stack for each in self.stacks.usable)
        with (
            self._new_run(self.folder, study, self._launches(entries, study)) as loop,
            loop.writer.adding(),
            tempfile.TemporaryDirectory(prefix="pgasbench-") as scratch,
        ):
            self.site.say("Building the baselines")
            everyone = [*outside, *build_baselines(self.stacks.usable, Path(scratch))]
            absent = [e.but(reason=redact(e.reason)) for e in everyone if isinstance(e, Absent)]
            append(self.folder / ABSENT_FILE, dict.fromkeys(absent))
            present = [each for each in everyone if isinstance(each, Peer)]
            found = self._rounds(loop, [*self._screen(), *beside_histo], present)
            footprints = self._memory()
            runs = [read_run(self.folder / name) for name in ("", SCREENING_FOLDER, MEMORY_FOLDER)]
            evidence = Evidence(gather(runs[:1]), found, absent)
            tables = page.render(runs[0].info, study.rounds, evidence, footprints)
            headlines = page.render(runs[0].info, study.rounds, evidence, footprints, whole=False)
            write_output(self.folder / page.TABLE_FILE, tables)
        return tables, headlines, any(each.case.status in FAILURES for each in gather(runs))

    def _screen(self) -> list[Entry]:
        """Launch every candidate once, and return the fastest few of each problem.

        These times enter no ratio: the luck that picked a case would flatter it.
        """
        study = self._brief()
        launches = self._launches(self._screened(), study)
        self.site.say("Screening the variants")
        with self._new_run(self.folder / SCREENING_FOLDER, study, launches) as loop:
            loop.run(list(schedule(launches, 1, study.seed)))
        timed = [each for each in gather([read_run(loop.folder)]) if each.times]
        timed.sort(key=lambda outcome: min(outcome.times.values()))
        kept = {
            case.key
            for problem in workload.SCREENED
            for case in [each.case for each in timed if problem.covers(each.case)][:KEPT]
        }
        return [(stack, case) for stack, case in self._screened() if case.key_on(stack) in kept]

    def _rounds(
        self, loop: RunLoop, further: list[Entry], peers: Sequence[Peer]
    ) -> list[PeerSample]:
        samples, seed = [], self.settings.seed

        def among_peers(ours: Sequence[Launch]) -> Generator[Launch, None, None]:
            for number, of_round in groupby(ours, lambda launch: launch.round):
                turns: list[Launch | Peer] = [*of_round, *peers]
                random.Random(f"{seed}/{number}/peers").shuffle(turns)
                for turn in turns:
                    if isinstance(turn, Launch):
                        yield turn
                        continue
                    samples.append(sample := launch_peer(turn, number, self.folder))
                    append(self.folder / PEERS_FILE, [sample])
                    if sample.reason:
                        loop.observer.warn(f"{turn.name}: {sample.reason} ({sample.log})")

        launches = self._launches([*self._fixed(), *self._growing(), *further], self.settings)
        loop.run(list(schedule(launches, self.settings.rounds, seed)), among_peers)
        return samples

    def _memory(self) -> list[Footprint]:
        """Give each case a launch of its own. The sampler disturbs it, so its times are void."""
        study = self._brief()
        launches = [each for entry in self._for_memory() for each in self._launches([entry], study)]
        idle = study.but(seconds=EMPTY_SECONDS)
        nothing = workload.EMPTY.cases(self.planner, ["put"])
        empties = {each.stack.name: replace(each, cases=nothing, study=idle) for each in launches}
        peaks = []

        def sampled(every: Sequence[Launch]) -> Generator[Launch, None, None]:
            for launch in every:
                with sampling(launch.binary) as peak:
                    yield launch
                peaks.append(peak.result())

        self.site.say("Measuring memory")
        with self._new_run(self.folder / MEMORY_FOLDER, study, launches) as loop:
            loop.run([*empties.values(), *launches], sampled)
        empty = dict(zip(empties, peaks, strict=False))
        samples = {sample.key: sample for sample in read_run(loop.folder).samples}
        footprints = []
        for launch, peak in zip(launches, peaks[len(empties) :], strict=True):
            stack, (case,) = launch.stack.name, launch.cases
            sample = samples[case.key_on(stack)]
            reason = "" if peak > empty[stack] > 0 else "the sampler did not see the ranks' memory"
            reason = reason if sample.status == "ok" else f"{sample.status}: {sample.reason}"
            footprint = Footprint(case=case, stack=stack, peak_bytes=peak, empty_bytes=empty[stack])
            footprints.append(footprint.but(reason=reason))
        append(self.folder / MEMORY_FILE, footprints)
        return footprints

    def _fixed(self) -> list[Entry]:
        cases = (c for problem, names in workload.FIXED for c in problem.cases(self.planner, names))
        return [entry for case in cases for entry in self._everywhere(case)]

    def _screened(self) -> list[Entry]:
        cases = (case for problem in workload.SCREENED for case in problem.cases(self.planner))
        return [entry for case in cases for entry in self._everywhere(case)]

    def _growing(self) -> list[Entry]:
        return self._once(
            case
            for variant, *problems in workload.GROWTH
            for problem in problems
            for case in problem.cases(self.planner, [variant])
        )

    def _for_memory(self) -> list[Entry]:
        cases = (case for problem in workload.PAPERS for case in problem.cases(self.planner))
        entries = {case.case: (stack, case) for stack, case in self._once(cases) + self._growing()}
        return list(entries.values())

    def _everywhere(self, case: Case) -> list[Entry]:
        stacks = (usable.stack for usable in self.stacks.usable)
        return [(stack.name, case) for stack in stacks if case.runs_on(stack)]

    def _once(self, cases: Iterable[Case]) -> list[Entry]:
        """Each case on the first stack that has it."""
        return [entry for case in cases for entry in self._everywhere(case)[:1]]

    def _launches(self, entries: Sequence[Entry], study: Study) -> list[Launch]:
        launches = []
        for usable in self.stacks.usable:
            cases = {case.case: case for stack, case in entries if stack == usable.stack.name}
            launches += assign(study, list(cases.values()), [usable])
        return launches

    def _brief(self) -> Study:
        return self.settings.but(seconds=BRIEF_SECONDS, launches=1)

    def _new_run(
        self, folder: Path, study: Study, launches: Sequence[Launch]
    ) -> AbstractContextManager[RunLoop]:
        require_launches(study, launches, self.stacks)
        info = describe_run(study, launches, self.stacks, self.planner)
        return new_run(folder, info, self.planner, self.observer, self.site)
