"""The default number of threads follows what the user or the cluster has set."""

import math
import os
import subprocess
import sys

import pytest

from pmle import _arguments, _native
from pmle._cgroups import cpu_quota

CORES = len(os.sched_getaffinity(0))
USABLE = math.ceil(min(CORES, cpu_quota()))
COUNT = "from pmle._arguments import thread_count; print(thread_count(None))"


def printed(code, **settings):
    variables = {name: text for name, text in os.environ.items() if "OMP_" not in name}
    output = subprocess.check_output([sys.executable, "-c", code], env=variables | settings)
    return list(map(int, output.split()))


@pytest.mark.parametrize(
    ("setting", "expected"), [("1", 1), ("3", 3), (" 3,1", 3), ("0", USABLE), ("many", USABLE)]
)
def test_omp_num_threads_is_the_default(setting, expected):
    code = f"{COUNT}; print(thread_count(5))"
    assert printed(code, OMP_NUM_THREADS=setting) == [expected, 5]


def test_a_setting_made_for_child_processes_after_the_import_is_not_ours():
    assert printed(f"import os, pmle; os.environ['OMP_NUM_THREADS'] = '1'; {COUNT}") == [USABLE]


@pytest.mark.skipif(_native.cpu.thread_limit() == 2**31 - 1, reason="built without OpenMP")
def test_threadpool_limits_hold_from_the_first_call():
    code = f"import pmle, threadpoolctl\nwith threadpoolctl.threadpool_limits(1): {COUNT}\n{COUNT}"
    assert printed(code) == [1, USABLE]


@pytest.mark.parametrize("setting", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "cores"}])
def test_binding_openmps_threads_leaves_pythons_every_core(setting):
    code = f"""
import os, threading, numpy as np, pmle
def work():
    pmle.tensor.posterior(np.eye(30), 4, 1.0, threads=2)
    {COUNT}
    print(len(os.sched_getaffinity(0)))
work()
threading.Thread(target=work).start()
"""
    assert printed(code, **setting) == [USABLE, CORES] * 2


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/job/step", {"job/cpu.max": "200000 100000", "job/step/cpu.max": "max 100000"}, 2),
        ("0::/job", {"job/cpu.max": "max 100000"}, math.inf),
        (
            "5:memory:/other\n4:cpu,cpuacct:/docker/1f",
            {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            0.5,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
        (None, {}, math.inf),
    ],
)
def test_the_tightest_quota_of_a_control_group_is_found(groups, files, expected, tmp_path):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | {"proc/self/cgroup": groups} if groups else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(tmp_path) == expected


def test_a_quota_limits_the_default(monkeypatch):
    monkeypatch.setattr(_arguments, "REQUESTED_THREADS", 0)
    monkeypatch.setattr(_arguments, "cpu_quota", lambda: 0.5)
    assert _arguments.thread_count(None) == 1
