import os
import subprocess
import sys

import pytest

from fastwv import machine


@pytest.fixture
def container(tmp_path, monkeypatch):
    def enter(memberships, files):
        for name, text in {"memberships": memberships, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(machine, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    return enter


def test_the_tightest_enclosing_group_applies(container):
    pod = {"pod/cpu.max": "250000 100000", "pod/memory.max": 5000}
    job = {"pod/job/cpu.max": "max 100000", "pod/job/memory.max": 9000}
    container("0::/pod/job", pod | job)
    assert (machine.usable_cores(), machine.usable_memory()) == (3, 5000)


def test_version_1_groups(container):
    cpu = {"cpu/cpu.cfs_quota_us": 50000, "cpu/cpu.cfs_period_us": 100000}
    memberships = "4:cpu,cpuacct:/docker/x\n3:memory:/docker/x"
    container(memberships, cpu | {"memory/memory.limit_in_bytes": 7000})
    assert (machine.usable_cores(), machine.usable_memory()) == (1, 7000)


def test_no_limit(container):
    container("0::/\n1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000})
    assert machine.usable_cores() == 64
    assert machine.usable_memory() > 10**8


@pytest.mark.caps_memory
@pytest.mark.skipif(sys.platform != "linux", reason="other systems ignore RLIMIT_DATA")
def test_a_process_limit_applies():
    script = (
        "import os, resource; from fastwv.machine import usable_memory\n"
        "resource.setrlimit(resource.RLIMIT_DATA, (10**8, 10**8))\n"
        "os._exit(usable_memory() != 10**8)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
