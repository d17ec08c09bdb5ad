"""A container's CPU quota, as Linux shows it in the files of a control group."""

import builtins
import io
import os

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tagbox.compute.threads import core_count
from tagbox.compute.workers import open_workers


@pytest.fixture
def quota(monkeypatch):
    """Puts this process on a host of 64 cores, with the given content of `cpu.max`."""
    limit, real_open, real_exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists

    def impose(text):
        monkeypatch.setattr(os, "cpu_count", lambda: 64)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
        monkeypatch.setattr(os.path, "exists", lambda path: path == limit or real_exists(path))
        monkeypatch.setattr(
            builtins, "open", lambda path, *a, **k: io.StringIO(text) if path == limit else real_open(path, *a, **k)
        )

    return impose


@pytest.mark.parametrize(("text", "cores"), [("max 100000", 64), ("250000 100000", 3), ("50000 100000", 1)])
def test_the_quota_bounds_the_cores(quota, text, cores):
    quota(text)
    assert core_count() == cores


@pytest.mark.parametrize(("text", "during"), [("100000 100000", 1), ("800000 100000", 2)])
def test_a_run_lowers_blas_to_the_quota_and_never_raises_it(quota, text, during):
    def blas_threads():
        return max((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=0)

    with threadpool_limits(2, user_api="blas"):
        if blas_threads() != 2:
            pytest.skip("threadpoolctl cannot set this BLAS's threads")
        quota(text)
        with open_workers():
            assert blas_threads() == during
        assert blas_threads() == 2
