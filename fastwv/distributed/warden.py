"""Ends Ray's processes when their driver ends, however that happens.

Most die with the driver by themselves. A node's agents instead try for a minute to report that
death; and after a failed start, nothing stops what did start.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType

# The line comes when the block ends, and the end of the input when the driver dies.
# psutil does not kill a process that has merely inherited a number.
_PROGRAM = """
import contextlib, sys
sys.path.append(sys.argv[1])
import psutil
wards = []
for pid in sys.argv[2:]:
    with contextlib.suppress(psutil.Error):
        wards.append(psutil.Process(int(pid)))
sys.stdin.readline()
for ward in wards:
    with contextlib.suppress(psutil.Error):
        ward.kill()
"""


@contextmanager
def guarding(ray: ModuleType, start: Callable[[], None]) -> Iterator[None]:
    """Call `start`. The processes of Ray that it leaves do not outlive the block."""
    import psutil  # Ray brings it.

    before = set(psutil.Process().children())
    try:
        start()
        failure = None
    except BaseException as error:
        failure = error
    wards = []
    for child in set(psutil.Process().children()) - before:
        with suppress(psutil.Error):
            if ray.__path__[0] in " ".join(child.cmdline()):
                wards += [child, *child.children(recursive=True)]
    library = os.path.dirname(psutil.__path__[0])
    command = [sys.executable, "-I", "-c", _PROGRAM, library, *(str(ward.pid) for ward in wards)]
    # In a session of its own, out of the reach of Ctrl-C.
    warden = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
    try:
        if failure is not None:
            raise failure
        yield
    finally:
        warden.communicate(b"\n")
