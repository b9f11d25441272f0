"""A team whose actors live in this process, for testing everything above Ray without it."""

import pickle

from fastwv.distributed import fitting, shards
from fastwv.distributed.actor import Actor
from fastwv.distributed.team import Team


def sent(value):
    """A copy, whose arrays are read-only like those from Ray's object store."""
    buffers = []
    data = pickle.dumps(value, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])


class LocalTeam(Team):
    """`deaths` holds the numbers of the calls before which the called actor is restarted."""

    def __init__(self, model, corpus, actors, threads=1, deaths=()):
        shares = shards.locate(corpus, model.encoding).divide(actors)
        super().__init__(shares, threads, fitting.reading_options(model))
        self.actors, self.calls, self.deaths = [Actor() for _ in shares], 0, deaths

    def call(self, actor, name, *arguments, returns=1):
        self.calls += 1
        if self.calls in self.deaths:
            self.actors[actor] = Actor()
        return sent(getattr(self.actors[actor], name)(*sent(arguments)))

    def get(self, pending):
        return list(pending)

    def put(self, value):
        return sent(value)

    def _wait_for_actors(self):
        pass


def fit(model, corpus, actors, threads=1, deaths=(), **options):
    """Train the model, and return the team."""
    team = LocalTeam(model, corpus, actors, threads, deaths)
    team.outcome = fitting.fit_on(team, model, **options)
    return team


def write_shards(folder, sentences, count):
    """Write consecutive parts of the sentences, and return their paths."""
    paths = [folder / f"part-{number:02}.txt" for number in range(count)]
    size = -(-len(sentences) // count)
    for number, path in enumerate(paths):
        lines = sentences[number * size :][:size]
        path.write_text("".join(" ".join(line) + "\n" for line in lines), "utf-8")
    return paths
