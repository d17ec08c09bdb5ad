"""What is refused before any worker starts."""

import pytest

from tagbox import TagboxError
from tagbox.compute import workers
from tagbox.compute.threads import core_count


@pytest.mark.parametrize(
    ("device", "ray", "cause"), [("cpu", "local", "`ray` extra"), ("mps", "local", "Apple"), ("cpu", True, "not True")]
)
def test_a_cluster_that_cannot_be_used_is_refused(monkeypatch, device, ray, cause):
    monkeypatch.setattr(workers, "find_spec", lambda _name: None)
    with pytest.raises(TagboxError, match=cause), workers.open_workers(device, ray):
        pass


def test_a_gpu_gets_more_threads_than_cores():
    with workers.open_workers("cuda") as threads:
        assert threads.count > core_count()
