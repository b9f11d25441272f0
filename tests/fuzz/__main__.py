"""Coverage-guided fuzzing of one parser. In a spare checkout, with clang and atheris:

    export CC=clang LDSHARED="clang -shared" CFLAGS="-fsanitize=address,fuzzer-no-link"
    FASTWV_DEBUG=1 python setup.py build_ext -i -f
    export LD_PRELOAD=$(python -c "import atheris; print(atheris.path())")/asan_with_fuzzer.so
    export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc
    python -m tests.fuzz PARSER FOLDER -max_total_time=600 -max_len=2000

PARSER names a file fuzz_PARSER.py, which has `fuzz_one(data)` and `seeds()`. The seeds are
written to FOLDER if it is new.
"""

import logging
import sys
import warnings
from importlib import import_module
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fastwv"]):
    harness = import_module(f"tests.fuzz.fuzz_{sys.argv.pop(1)}")

logging.disable()
warnings.simplefilter("ignore")
folder = Path(sys.argv[1])
if not folder.exists():
    folder.mkdir(parents=True)
    for number, seed in enumerate(harness.seeds()):
        (folder / f"seed-{number}").write_bytes(seed)
atheris.Setup(sys.argv, harness.fuzz_one)
atheris.Fuzz()
