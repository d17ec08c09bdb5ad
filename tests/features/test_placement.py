"""What is refused before any worker starts."""

import pytest

from tagbox import TagboxError
from tagbox.features import placement
from tagbox.features.workers import core_count


@pytest.mark.parametrize(
    ("device", "ray", "cause"), [("cpu", "local", "`ray` extra"), ("mps", "local", "Apple"), ("cpu", True, "not True")]
)
def test_a_cluster_that_cannot_be_used_is_refused(monkeypatch, device, ray, cause):
    monkeypatch.setattr(placement, "find_spec", lambda _name: None)
    with pytest.raises(TagboxError, match=cause), placement.open_store(device, ray):
        pass


def test_a_gpu_gets_more_threads_than_cores():
    with placement.open_store("cuda") as store:
        assert store.threads > core_count()
