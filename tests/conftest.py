import signal
from pathlib import Path

import pytest
from hypothesis import settings

from fastwv._native import kernels
from fastwv.training import workload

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
def any_number_of_workers(monkeypatch):
    """Lifts the cap that would give a test's short run one or two workers."""
    monkeypatch.setattr(workload, "_LEAST_WORDS_PER_WORKER", 1)
    monkeypatch.setattr(workload, "_LEAST_PAIRS_TO_SHARE", 0)
