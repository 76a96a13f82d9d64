"""From cases and stacks to launches, in shuffled rounds."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pgasbench.cases import Case
from pgasbench.launch import Launch
from pgasbench.study import Study
from pgasbench.survey import Usable


def assign(study: Study, cases: Sequence[Case], stacks: Sequence[Usable]) -> list[Launch]:
    """The launches of one round: one per stack and rank count, with the cases its runtime has."""
    launches = []
    for usable in stacks:
        possible = [case for case in cases if usable.stack.runtime in case.runtimes]
        for ranks in sorted({case.ranks for case in possible}):
            chosen = [case for case in possible if case.ranks == ranks]
            launches.append(Launch(usable.stack, usable.binary, chosen, study))
    return launches


def schedule(launches: Sequence[Launch], rounds: int, seed: int) -> Iterator[Launch]:
    """Shuffle launches and cases anew each round, so that a drift in speed favours none."""
    for number in range(rounds):
        chance = random.Random(f"{seed}/{number}")
        for launch in chance.sample(launches, len(launches)):
            cases = chance.sample(launch.cases, len(launch.cases))
            yield replace(launch, round=number, cases=cases)
