import runpy

from numba.core import config

SOURCE = "from tagbox.core.kernels import kernel\n\n@kernel\ndef double(x):\n    return 2 * x\n"


def test_a_kernel_runs_where_no_folder_can_be_written(tmp_path, monkeypatch):
    (tmp_path / "module.py").write_text(SOURCE)
    (blocked := tmp_path / "__pycache__").touch()  # A file in a folder's place stops even root.
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(blocked))
    monkeypatch.setattr(config, "CACHE_DIR", "")
    double = runpy.run_path(str(tmp_path / "module.py"))["double"]
    assert (double(21), double.stats.cache_path) == (42, None)


def test_a_kernel_is_cached_where_it_can_be(tmp_path):
    (tmp_path / "module.py").write_text(SOURCE)
    assert runpy.run_path(str(tmp_path / "module.py"))["double"].stats.cache_path
