"""What is refused before any worker starts."""

import pytest

from tagbox import TagboxError
from tagbox.compute import workers
from tagbox.compute.threads import core_count
from tagbox.networks.runtime import cores_a_call


@pytest.mark.parametrize(
    ("device", "ray", "cause"), [("cpu", "local", "`ray` extra"), ("mps", "local", "Apple"), ("cpu", True, "not True")]
)
def test_a_cluster_that_cannot_be_used_is_refused(monkeypatch, device, ray, cause):
    monkeypatch.setattr(workers, "find_spec", lambda _name: None)
    with pytest.raises(TagboxError, match=cause), workers.open_workers(device, ray):
        pass


@pytest.mark.parametrize(("count", "cores"), [(0, None), (1, 3), (2, 3), (3, 1), (10, 1)])
def test_only_items_that_are_fewer_than_the_cores_share_them(count, cores):
    found = workers.Threads(3).map(lambda item: (item, cores_a_call.get()), iter(range(count)))
    assert list(found) == [(item, cores) for item in range(count)]
    assert cores_a_call.get() == 1


def test_a_gpu_gets_more_threads_than_cores():
    with workers.open_workers("cuda") as threads:
        assert threads.count > core_count()
