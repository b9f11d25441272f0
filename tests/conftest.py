import signal
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

from fastwv import Doc2Vec, TaggedDocument
from fastwv._native import kernels
from fastwv.corpus.sources import is_fixed
from fastwv.training import plan, tuning

# A shell starts background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(params=kernels.supported())
def kernel_set(request):
    """Runs the test once on each kernel set that this processor supports."""
    before = kernels.active()
    kernels.select(request.param)
    yield request.param
    kernels.select(before)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real corpora and evaluation sets, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture
def interrupted():
    """Presses Ctrl-C some seconds into a block, which must raise within `patience` seconds."""

    @contextmanager
    def block(after, patience):
        pressed = []

        def press():
            pressed.append(time.monotonic())
            signal.raise_signal(signal.SIGINT)

        timer = threading.Timer(after, press)
        try:
            with pytest.raises(KeyboardInterrupt):  # noqa: PT012
                timer.start()
                yield
        finally:
            # A press after the block has failed would stop the whole suite.
            timer.cancel()
            timer.join()
        assert time.monotonic() - pressed[0] < patience

    return block


@pytest.fixture
def any_number_of_workers(monkeypatch):
    """Lifts the cap that would give a test's short run one or two workers."""
    monkeypatch.setattr(tuning, "MIN_WORDS_PER_WORKER", 1)
    monkeypatch.setattr(plan, "_MIN_PAIRS_TO_SHARE", 0)


@pytest.fixture
def documents_numbered(monkeypatch):
    """Lets Doc2Vec take the same sentences as other models, each tagged with its position."""
    read = Doc2Vec._read

    class Numbered:
        def __init__(self, sentences):
            self.sentences = sentences

        def __iter__(self):
            return (TaggedDocument(words, [i]) for i, words in enumerate(self.sentences))

    def numbered(model, source, *, as_file, **reading):
        once = as_file or is_fixed(source) or hasattr(source, "ids")
        return read(model, source if once else Numbered(source), as_file=once, **reading)

    monkeypatch.setattr(Doc2Vec, "_read", numbered)
