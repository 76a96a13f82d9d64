"""Carry out a bench: screen our variants, let them take turns with the peers, measure memory."""

import random
import tempfile
from collections.abc import Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from pgasbench.analysis.outcomes import gather
from pgasbench.base.errors import Refused
from pgasbench.bench import page, workload
from pgasbench.bench.foreign import PeerSample, launch_peer
from pgasbench.bench.measurements import Measurements
from pgasbench.bench.memory import Footprint, sampling
from pgasbench.bench.osu import find_osu
from pgasbench.bench.peers import Absent, Peer, build_baselines, find_bale, find_prk
from pgasbench.launch.choice import Choice, choose
from pgasbench.launch.launch import Launch
from pgasbench.results import machine
from pgasbench.results.outputs import write_output
from pgasbench.results.records import FAILURES, Record, Sample
from pgasbench.results.store import read_run
from pgasbench.running.loop import Observer, RunLoop, new_run, require_folder
from pgasbench.running.preparation import assign, describe_run, require_launches, schedule
from pgasbench.stacks.config import Site
from pgasbench.stacks.redact import Redactor
from pgasbench.study.cases import Case, Planner
from pgasbench.study.memory_limits import require_memory
from pgasbench.study.request import Request, make_plan
from pgasbench.study.study import Study

SCREENING_FOLDER = "heats"
MEMORY_FOLDER = "memory"
PEERS_FILE = "peers.jsonl"
ABSENT_FILE = "absent.jsonl"
MEMORY_FILE = "memory.jsonl"
KEPT = 2
"""How many cases of each problem the screening keeps."""
BRIEF_SECONDS = 0.02
EMPTY_SECONDS = 0.3
"""Long enough for the sampler to see a launch that has nothing to set up."""

StackCase = tuple[str, Case]
"""A stack's name and a case to run on it."""


class BenchResult(NamedTuple):
    tables: str
    headlines: str
    """The tables with only their main rows."""
    failed: bool
    """Whether any of our cases was wrong, crashed or timed out."""


def _append(path: Path, records: Iterable[Record]) -> None:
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
        require_folder(folder, settings)
        found = choose(planner, site, settings.stacks)
        local = tuple(usable for usable in found.usable if usable.stack.shared_memory)
        if not local:
            raise Refused(f"bench needs a usable stack with shared memory.{found.causes}")
        return cls(planner, Choice(local, found.unusable), settings, folder, observer, site)

    def carry_out(self, osu: Sequence[str], prk: str | None, bale: str | None) -> BenchResult:
        """Run the bench, with the peers in these installs, and write its tables."""
        stacks = self.stacks.usable
        installed = [*find_osu(osu, stacks), *find_prk(prk, stacks)]
        histos = list(find_bale(bale, stacks))
        beside_histo = [
            (stack, case)
            for stack in {histo.stack.name for histo in histos if isinstance(histo, Peer)}
            for case in workload.UPDATES.cases(self.planner, workload.UPDATES_VARIANTS)
        ]
        entries = [*self._fixed(), *self._growing(), *self._screened(), *beside_histo]
        require_memory([case for _, case in entries + self._for_memory()])
        groups = [problem.group(self.planner, names) for problem, names in workload.FIXED]
        study = self.settings.but(cases=tuple(groups))
        with (
            self._new_run(self.folder, study, self._launches(entries, study)) as loop,
            loop.writer.adding(),
            tempfile.TemporaryDirectory(prefix="pgasbench-") as scratch,
        ):
            self.site.say("Building the baselines")
            baselines = build_baselines(stacks, Path(scratch))
            present, absent = self._record_absent([*installed, *histos, *baselines])
            samples = self._rounds(loop, [*self._screen(), *beside_histo], present)
            return self._write_tables(samples, absent, self._memory())

    def _record_absent(self, peers: Sequence[Peer | Absent]) -> tuple[list[Peer], list[Absent]]:
        """Store why peers are absent. Return those that can run, and those that cannot."""
        redact = Redactor(usable.stack for usable in self.stacks.usable)
        absent = [
            peer.but(reason=redact(peer.reason)) for peer in peers if isinstance(peer, Absent)
        ]
        _append(self.folder / ABSENT_FILE, dict.fromkeys(absent))
        return [peer for peer in peers if isinstance(peer, Peer)], absent

    def _write_tables(
        self,
        samples: Sequence[PeerSample],
        absent: Sequence[Absent],
        footprints: Sequence[Footprint],
    ) -> BenchResult:
        run = read_run(self.folder)
        found = Measurements(gather([run]), samples, absent)
        tables = page.render(run.info, self.settings.rounds, found, footprints)
        headlines = page.render(run.info, self.settings.rounds, found, footprints, whole=False)
        write_output(self.folder / page.TABLE_FILE, tables)
        side_runs = [read_run(self.folder / name) for name in (SCREENING_FOLDER, MEMORY_FOLDER)]
        failed = any(outcome.case.status in FAILURES for outcome in gather([run, *side_runs]))
        return BenchResult(tables, headlines, failed)

    def _screen(self) -> list[StackCase]:
        """Launch every candidate once, and return the fastest few of each problem.

        These times enter no ratio: the luck that picked a case would flatter it.
        """
        study = self._brief()
        launches = self._launches(self._screened(), study)
        self.site.say("Screening the variants")
        with self._new_run(self.folder / SCREENING_FOLDER, study, launches) as loop:
            loop.run(list(schedule(launches, 1, study.seed)))
        timed = [outcome for outcome in gather([read_run(loop.folder)]) if outcome.times]
        timed.sort(key=lambda outcome: min(outcome.times.values()))
        kept = []
        for problem in workload.SCREENED:
            kept += [outcome.case.key for outcome in timed if problem.covers(outcome.case)][:KEPT]
        return [(stack, case) for stack, case in self._screened() if case.key_on(stack) in kept]

    def _rounds(
        self, loop: RunLoop, further: list[StackCase], peers: Sequence[Peer]
    ) -> list[PeerSample]:
        """Shuffle the peers in among our launches of each round, and return their samples."""
        samples, seed = [], self.settings.seed

        def among_peers(ours: Sequence[Launch]) -> Generator[Launch, None, None]:
            for number, of_round in groupby(ours, lambda launch: launch.round):
                turns: list[Launch | Peer] = [*of_round, *peers]
                random.Random(f"{seed}/{number}/peers").shuffle(turns)
                for turn in turns:
                    if isinstance(turn, Launch):
                        yield turn
                    else:
                        samples.append(self._launch_peer(turn, number))

        launches = self._launches([*self._fixed(), *self._growing(), *further], self.settings)
        loop.run(list(schedule(launches, self.settings.rounds, seed)), among_peers)
        return samples

    def _launch_peer(self, peer: Peer, round_number: int) -> PeerSample:
        sample = launch_peer(peer, round_number, self.folder)
        _append(self.folder / PEERS_FILE, [sample])
        if sample.seconds is None:
            self.observer.warn(f"{peer.name}: {sample.reason} ({sample.log})")
        return sample

    def _memory(self) -> list[Footprint]:
        """Give each case a launch of its own. The sampler disturbs it, so its times are void."""
        study = self._brief()
        launches = [
            launch for entry in self._for_memory() for launch in self._launches([entry], study)
        ]
        idle = study.but(seconds=EMPTY_SECONDS)
        nothing = workload.EMPTY.cases(self.planner, ["put"])
        empties = {
            launch.stack.name: replace(launch, cases=nothing, study=idle) for launch in launches
        }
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
            reason = _memory_fault(samples[case.key_on(stack)], peak, empty[stack])
            footprints.append(
                Footprint(
                    case=case, stack=stack, peak_bytes=peak, empty_bytes=empty[stack], reason=reason
                )
            )
        _append(self.folder / MEMORY_FILE, footprints)
        return footprints

    def _fixed(self) -> list[StackCase]:
        cases = (
            case for problem, names in workload.FIXED for case in problem.cases(self.planner, names)
        )
        return [entry for case in cases for entry in self._everywhere(case)]

    def _screened(self) -> list[StackCase]:
        cases = (case for problem in workload.SCREENED for case in problem.cases(self.planner))
        return [entry for case in cases for entry in self._everywhere(case)]

    def _growing(self) -> list[StackCase]:
        return self._once(
            case
            for variant, *problems in workload.GROWTH
            for problem in problems
            for case in problem.cases(self.planner, [variant])
        )

    def _for_memory(self) -> list[StackCase]:
        cases = (case for problem in workload.PAPERS for case in problem.cases(self.planner))
        entries = {case.case: (stack, case) for stack, case in self._once(cases) + self._growing()}
        return list(entries.values())

    def _everywhere(self, case: Case) -> list[StackCase]:
        stacks = (usable.stack for usable in self.stacks.usable)
        return [(stack.name, case) for stack in stacks if case.runs_on(stack)]

    def _once(self, cases: Iterable[Case]) -> list[StackCase]:
        """Each case on the first stack that has it."""
        return [entry for case in cases for entry in self._everywhere(case)[:1]]

    def _launches(self, entries: Sequence[StackCase], study: Study) -> list[Launch]:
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
        return new_run(folder, info, self.observer, self.site)


def _memory_fault(sample: Sample, peak_bytes: int, empty_bytes: int) -> str:
    """Why a launch's memory was not measured; empty if it was."""
    if sample.status != "ok":
        return f"{sample.status}: {sample.reason}"
    if not peak_bytes > empty_bytes > 0:
        return "the sampler did not see the ranks' memory"
    return ""
