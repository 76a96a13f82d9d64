"""Carry out a bench: the heats, the rounds in which ours and the peers take turns, the weighing."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pgasbench.analysis.outcomes import FAILURES, gather
from pgasbench.bench import workload
from pgasbench.bench.foreign import PeerSample, launch_peer
from pgasbench.bench.memory import Footprint, peak_of
from pgasbench.bench.peers import Peer
from pgasbench.launch.choice import Survey
from pgasbench.launch.launch import Launch
from pgasbench.results.records import Record, Sample
from pgasbench.results.store import RunWriter, read_run
from pgasbench.running import loop as runner
from pgasbench.running.schedule import assign, schedule
from pgasbench.study.cases import Case, Planner
from pgasbench.study.room import require_memory
from pgasbench.study.study import Study

HEATS_FOLDER = "heats"
MEMORY_FOLDER = "memory"
PEERS_FILE = "peers.jsonl"
ABSENT_FILE = "absent.jsonl"
MEMORY_FILE = "memory.jsonl"
FINALISTS = 2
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
    stacks: Survey
    settings: Study
    """Gives the seed, the number of rounds and the time limit."""
    folder: Path
    say: Callable[[str], None]
    warn: Callable[[str], None]
    failures: list[Sample] = field(default_factory=list)

    def begin(self) -> runner.Runner:
        """Claim the folder, or refuse before anything is launched."""
        entries = [*self._fixed(), *self._growing(), *self._in_heats()]
        require_memory([case for _, case in entries + self._weighed()])
        groups = [problem.group(self.planner, names) for problem, names in workload.FIXED]
        study = self.settings.model_copy(update={"cases": tuple(groups)})
        return self._start(self.folder, study, self._launches(entries, study))

    def heats(self) -> list[Entry]:
        """Launch every candidate once, and return the fastest few of each problem.

        These times enter no ratio: the luck that picked a finalist would flatter it.
        """
        study = self._brief()
        launches = self._launches(self._in_heats(), study)
        worker = self._start(self.folder / HEATS_FOLDER, study, launches)
        for launch in schedule(launches, 1, study.seed):
            self.say(f"Heats: {launch.stack.name}, {len(launch.cases)} cases")
            worker.run(launch)
        timed = [each for each in gather([read_run(worker.writer.folder)]) if each.times]
        timed.sort(key=lambda outcome: min(outcome.times.values()))
        finalists = []
        for problem in workload.HEATS:
            for best in [each.case for each in timed if problem.covers(each.case)][:FINALISTS]:
                cases = problem.cases(self.planner, [best.variant])
                finalists += [(best.stack, c) for c in cases if c.parameters == best.parameters]
        return finalists

    def rounds(
        self, worker: runner.Runner, finalists: list[Entry], peers: Sequence[Peer], scratch: Path
    ) -> list[PeerSample]:
        launches = self._launches([*self._fixed(), *self._growing(), *finalists], self.settings)
        ours = list(schedule(launches, self.settings.rounds, self.settings.seed))
        samples = []
        for number in range(self.settings.rounds):
            self.say(f"Round {number + 1}/{self.settings.rounds}")
            turns: list[Launch | Peer] = [*(e for e in ours if e.round == number), *peers]
            random.Random(f"{self.settings.seed}/{number}/peers").shuffle(turns)
            for turn in turns:
                if isinstance(turn, Launch):
                    worker.run(turn)
                    continue
                sample = launch_peer(turn, number, scratch, self.folder)
                append(self.folder / PEERS_FILE, [sample])
                samples.append(sample)
                if sample.reason:
                    self.warn(f"{turn.name} on {sample.stack}: {sample.reason} ({sample.log})")
        return samples

    def weigh(self) -> list[Footprint]:
        """Give each case a launch of its own. The sampler disturbs it, so its times are void."""
        study = self._brief()
        launches = [each for entry in self._weighed() for each in self._launches([entry], study)]
        self.say(f"Memory: {len(launches)} launches")
        worker = self._start(self.folder / MEMORY_FOLDER, study, launches)
        idle = study.model_copy(update={"seconds": EMPTY_SECONDS})
        nothing = workload.EMPTY.cases(self.planner, ["put"])
        empty: dict[str, int] = {}
        footprints = []
        for launch in launches:
            stack = launch.stack.name
            if stack not in empty:
                empty[stack] = peak_of(replace(launch, cases=nothing, study=idle), worker)
            peak = peak_of(launch, worker)
            sample = read_run(worker.writer.folder).samples[-1]
            reason = "" if peak > empty[stack] > 0 else "the sampler did not see the ranks' memory"
            footprint = Footprint(
                case=launch.cases[0],
                stack=stack,
                peak_bytes=peak,
                empty_bytes=empty[stack],
                reason=reason if sample.status == "ok" else f"{sample.status}: {sample.reason}",
            )
            append(self.folder / MEMORY_FILE, [footprint])
            footprints.append(footprint)
        return footprints

    def _fixed(self) -> list[Entry]:
        cases = (c for problem, names in workload.FIXED for c in problem.cases(self.planner, names))
        return [entry for case in cases for entry in self._everywhere(case)]

    def _in_heats(self) -> list[Entry]:
        cases = (case for problem in workload.HEATS for case in problem.cases(self.planner))
        return [entry for case in cases for entry in self._everywhere(case)]

    def _growing(self) -> list[Entry]:
        return self._once(
            case
            for variant, *problems in workload.GROWTH
            for problem in problems
            for case in problem.cases(self.planner, [variant])
        )

    def _weighed(self) -> list[Entry]:
        cases = (case for problem in workload.PAPERS for case in problem.cases(self.planner))
        entries = {case.case: (stack, case) for stack, case in self._once(cases) + self._growing()}
        return list(entries.values())

    def _everywhere(self, case: Case) -> list[Entry]:
        stacks = (usable.stack for usable in self.stacks.usable)
        return [(stack.name, case) for stack in stacks if stack.runtime in case.runtimes]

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
        return self.settings.model_copy(update={"seconds": BRIEF_SECONDS, "launches": 1})

    def _start(self, folder: Path, study: Study, launches: Sequence[Launch]) -> runner.Runner:
        runner.require_launches(study, launches, self.stacks)
        info = runner.describe_run(study, launches, self.stacks, self.planner.patterns)
        return runner.Runner(RunWriter.create(folder, info), self._note, self.warn)

    def _note(self, sample: Sample) -> None:
        if sample.status in FAILURES:
            self.failures.append(sample)
            case = f"{sample.pattern}/{sample.variant} on {sample.stack}"
            self.warn(f"{case}: {sample.status}: {sample.reason}")
