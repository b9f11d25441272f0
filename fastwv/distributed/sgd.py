"""The driver's side of training by SGD: it hands out rounds, and sees only tallies and results."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from fastwv.distributed.replica import Job, Replica, Round
from fastwv.distributed.team import Pending, Team
from fastwv.training.epoch import DivergenceError, Tally
from fastwv.training.exchange_plan import ExchangePlan
from fastwv.training.progress import Report
from fastwv.training.settings import Run, Schedule
from fastwv.training.sgd import Weights

# A lost actor sets the run back to when the driver last fetched the weights.
_SECONDS_BETWEEN_FETCHES = 300
# A smaller slice costs more in calls than it saves in merging.
_LEAST_SLICE_FLOATS = 100_000


class ReplicatedTrainer:
    """Stands in for `SgdTrainer`. Unless `watched`, nobody changes the weights between epochs."""

    def __init__(self, team: Team, watched: bool, job: Job) -> None:
        self._team, self._watched, self._job = team, watched, job
        self._in_step = False

    def train_epoch(
        self, weights: Weights, run: Run, seeds: np.random.SeedSequence, report: Report
    ) -> Tally:
        """Train the run's next epoch."""
        job, told = self._job, 0
        rounds = self._rounds(job.exchange, run, job.workload.dim)

        def tell(tally: Tally) -> None:
            nonlocal told
            report(max(tally.raw_words - told, 0), tally.mean_loss)  # Nothing, while catching up.
            told = max(told, tally.raw_words)

        def train_from(first: int, before: Tally) -> tuple[int, Tally]:
            self._send(job, weights, epoch_begins=not first)
            tally, until_fetch = replace(before), _for_a_while(rounds[first:], job.exchange)
            done = self._train(until_fetch, seeds, weights, tally, tell)
            self._in_step = True
            return done, tally

        done, tally = 0, Tally()
        try:
            while done < len(rounds):
                done, tally = self._team.persevere(partial(train_from, done, tally))
        except DivergenceError:
            raise DivergenceError.at_rate(run.first_rate) from None
        return tally

    def _send(self, job: Job, weights: Weights, epoch_begins: bool) -> None:
        """Make every replica equal to the weights, which from here on they will cease to be."""
        team, in_step, self._in_step = self._team, self._in_step, False
        if in_step and not (self._watched and epoch_begins):
            return
        sent, actors = team.put(weights), range(team.size)
        if in_step:
            team.get([team.call(actor, "act", Replica.load, sent) for actor in actors])
        else:
            stored = team.put(job)
            team.get([team.call(a, "take_role", Replica, stored, a, sent) for a in actors])
        size = sum(weights[name].nbytes for name in job.exchange.tiers)
        team.exchanged_bytes += team.size * size

    def _rounds(self, plan: ExchangePlan, run: Run, dim: int) -> list[Round]:
        """Those of the run's next epoch."""
        schedule, rounds = Schedule.for_next_epoch(run), []
        rates = np.linspace(schedule.first_rate, schedule.last_rate, plan.rounds + 1).tolist()
        for number, (first_rate, last_rate) in enumerate(pairwise(rates)):
            floats = sum(plan.due(name, number) for name in plan.tiers) * dim
            slices = min(1 + floats // _LEAST_SLICE_FLOATS, self._team.size)
            rounds.append(Round(number, first_rate, last_rate, slices))
        return rounds

    def _train(
        self,
        rounds: Iterator[Round],
        seeds: np.random.SeedSequence,
        weights: Weights,
        tally: Tally,
        tell: Callable[[Tally], None],
    ) -> int:
        """Train whole legs, fetch the weights, and return the number of the next round."""
        team, actors = self._team, range(self._team.size)

        def count(tallies: list[Pending]) -> None:
            for each in team.get(tallies):
                tally.add(each)
            tell(tally)

        last: Round | None = None
        merged: list[Pending] = []
        uncounted: list[Pending] = []
        for round_ in rounds:
            trained = []
            for actor in actors:
                key = (*seeds.spawn_key, round_.number, actor)
                own_seeds = np.random.SeedSequence(seeds.entropy, spawn_key=key)
                arguments = Replica.train, round_, own_seeds, last, *merged
                trained.append(team.call(actor, "act", *arguments, returns=1 + round_.slices))
            tallies, *slices = zip(*trained, strict=True)
            merged = [
                team.call(actor, "act", Replica.merge, round_, *parcels)
                for actor, parcels in enumerate(slices)
            ]
            # A round behind, so that the actors never wait for the driver's next calls.
            if uncounted:
                count(uncounted)
            last, uncounted = round_, list(tallies)

        assert last is not None
        settled = [team.call(a, "act", Replica.settle, last, team.size, *merged) for a in actors]
        count(uncounted)
        for actor, (shares, received) in enumerate(team.get(settled)):
            team.exchanged_bytes += received + sum(share.nbytes for share in shares.values())
            for name, share in shares.items():
                np.array_split(weights[name], team.size)[actor][...] = share
        return last.number + 1


def _for_a_while(rounds: list[Round], plan: ExchangePlan) -> Iterator[Round]:
    """Whole legs, until the weights are due to be fetched."""
    began = time.monotonic()
    for round_ in rounds:
        yield round_
        leg_ends = (round_.number + 1) % plan.rounds_per_leg == 0
        if leg_ends and time.monotonic() - began >= _SECONDS_BETWEEN_FETCHES:
            return
