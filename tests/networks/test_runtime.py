"""What running a network leaves behind, and what its features are cached under."""

import os
import subprocess
import sys

import numpy as np
import pytest
from skimage import data

from tagbox.compute.workers import Threads
from tagbox.core.files import cache_folder
from tagbox.features.cells import CellDescriber
from tagbox.features.patches import PatchDescriber
from tagbox.features.proposals import ProposalDescriber
from tagbox.networks import runtime
from tagbox.networks.specs import RESNET

SCRIPT = """
import numpy as np
from tagbox.networks.runtime import OnnxBackend
print(OnnxBackend().resnet(np.zeros((32, 48, 3), np.uint8)).second.shape)
"""


def test_a_run_in_a_fresh_home_leaves_nothing_there(tmp_path):
    runtime.OnnxBackend().load(RESNET)
    # ONNX Runtime keeps quiet by itself if a variable such as CI is set, so none is passed on.
    environment = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "TAGBOX_CACHE": str(cache_folder())}
    environment |= {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True) == "(4, 6, 128)\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("describer", [PatchDescriber(), ProposalDescriber(), CellDescriber()])
def test_several_cores_give_the_values_of_one(describer):
    (shared,) = Threads(3).map(describer, [data.chelsea()])
    np.testing.assert_equal(shared, describer(data.chelsea()))


def test_a_damaged_graph_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGBOX_CACHE", str(tmp_path))
    runtime.open_session("resnet", RESNET, int8=True)
    (path,) = (tmp_path / "models").iterdir()
    whole = path.read_bytes()
    path.write_bytes(whole[:1_000_000] + bytes(8) + whole[1_000_008:])
    runtime.open_session("resnet", RESNET, int8=True)
    assert path.read_bytes() == whole


def test_int8_features_of_another_onnx_runtime_are_not_reused(monkeypatch):
    def keys():
        return runtime.OnnxBackend(int8=True).key, runtime.OnnxBackend(int8=False).key

    before = keys()
    monkeypatch.setattr("onnxruntime.__version__", "0.0")
    assert (keys()[0] == before[0], keys()[1] == before[1]) == (False, True)
