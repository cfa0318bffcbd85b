import pytest

from scolio.errors import ModelError
from scolio.runtime import engines, machine


@pytest.mark.parametrize(("flags", "lacking"), [("sse4_2 avx", True), ("sse4_2 avx avx2", False)])
def test_a_cpu_without_avx2(flags, lacking, tmp_path, monkeypatch):
    (info := tmp_path / "cpuinfo").write_text(f"flags\t: {flags}\n")
    monkeypatch.setattr(machine, "_CPU_INFO", info)
    monkeypatch.setattr(machine.platform, "machine", lambda: "x86_64")
    assert ("AVX2" in (machine.cpu_problem() or "")) == lacking


@pytest.mark.parametrize(("needed", "offered"), [(13, 13), (12, 13), (None, 12), (13, None)])
def test_a_driver_that_is_no_problem(needed, offered, monkeypatch):
    monkeypatch.setattr(machine, "_tensorrt_cuda", lambda: needed)
    monkeypatch.setattr(machine, "_driver_cuda", lambda: offered)
    assert machine.driver_problem() is None


def test_an_old_driver_is_named_before_tensorrt_is_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_tensorrt_cuda", lambda: 13)
    monkeypatch.setattr(machine, "_driver_cuda", lambda: 12)
    monkeypatch.setattr(engines, "find_library", pytest.fail)
    with pytest.raises(ModelError, match=r"r580.*scolionode\[tensorrt-cu12\]"):
        engines.open_engine(tmp_path / "spine.onnx")
