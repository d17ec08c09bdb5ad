"""What running a network leaves behind, and what its features are cached under."""

import os
import subprocess
import sys

from tagbox.core.files import cache_folder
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


def test_int8_features_of_another_onnx_runtime_are_not_reused(monkeypatch):
    def keys():
        return runtime.OnnxBackend(int8=True).key, runtime.OnnxBackend(int8=False).key

    before = keys()
    monkeypatch.setattr("onnxruntime.__version__", "0.0")
    assert (keys()[0] == before[0], keys()[1] == before[1]) == (False, True)
