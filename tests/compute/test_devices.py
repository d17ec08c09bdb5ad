"""Which device a name stands for, on machines that are made up."""

import sys
from types import SimpleNamespace

import pytest

from tagbox import InputError, TagboxError
from tagbox.compute import devices
from tagbox.compute.devices import backend_on, choose_device
from tagbox.networks.runtime import OnnxBackend

EXTRA = {"torch": "2.13.0", "transformers": "5.0.0"}


@pytest.fixture
def machine(monkeypatch):
    def make(versions, gpu=None):
        """Without a `gpu`, any import of torch fails."""
        cuda, mps = (SimpleNamespace(is_available=lambda name=name: name == gpu) for name in ("cuda", "mps"))
        monkeypatch.setitem(sys.modules, "torch", gpu and SimpleNamespace(cuda=cuda, backends=SimpleNamespace(mps=mps)))
        monkeypatch.setattr(devices, "_version", lambda package: versions.get(package, ""))

    return make


@pytest.mark.parametrize("versions", [{}, {"torch": "2.13.0"}, EXTRA | {"torch": "2.13.0+cpu"}])
def test_auto_does_not_import_a_torch_that_cannot_help(machine, versions):
    machine(versions)
    assert backend_on(choose_device("auto")) == OnnxBackend()


def test_cpu_never_imports_torch(machine):
    machine(EXTRA)
    assert backend_on(choose_device("cpu")) == OnnxBackend()


@pytest.mark.parametrize(("gpu", "chosen"), [("cuda", "cuda"), ("mps", "mps"), ("another kind", "cpu")])
def test_auto_takes_the_gpu_that_there_is(machine, gpu, chosen):
    machine(EXTRA, gpu)
    assert choose_device("auto") == choose_device(chosen) == chosen


@pytest.mark.parametrize(("versions", "cause"), [({}, "`gpu` extra"), (EXTRA, "finds no cuda device")])
def test_a_gpu_that_is_asked_for_is_never_replaced_by_the_cpu(machine, versions, cause):
    machine(versions, "mps")
    with pytest.raises(TagboxError, match=cause):
        choose_device("cuda")


def test_an_unknown_device_is_refused():
    with pytest.raises(InputError, match="auto, cpu, cuda, mps"):
        choose_device("gpu")


def test_versions_are_those_installed():
    assert (devices._version("pytest"), devices._version("no-such-package")) == (pytest.__version__, "")
