"""What the runtimes need of the machine. Each check gives a sentence with the cure, or None."""

import importlib
import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

_DRIVERS = {13: 580, 12: 535}
"""The oldest NVIDIA driver branch that TensorRT's build for each major CUDA version runs on."""
_CPU_INFO = Path("/proc/cpuinfo")


def cpu_problem() -> str | None:
    if platform.machine() != "x86_64" or not _CPU_INFO.exists() or "avx2" in _CPU_INFO.read_text().split():
        return None
    return "the CPU lacks AVX2, which OpenVINO needs; in a virtual machine, set the CPU type to host or x86-64-v3"


def driver_problem() -> str | None:
    """None also where there is no driver or no TensorRT, since the CPU is then used."""
    needed, offered = _tensorrt_cuda(), _driver_cuda()
    if not (needed and offered) or offered >= needed:
        return None
    cure = "update the driver"
    if offered == 12:
        cure += ", install `scolionode[tensorrt-cu12]` in a new environment"
    return (
        f"this TensorRT is built for CUDA {needed}, which needs NVIDIA driver r{_DRIVERS[needed]} or later, but the "
        f"driver offers CUDA {offered}; {cure}, or use the runtime cpu"
    )


def _tensorrt_cuda() -> int | None:
    """From the packages' names, since to import TensorRT under too old a driver can end the process."""
    for library in ("tensorrt", "tensorrt_rtx"):
        for major in _DRIVERS:
            try:
                version(f"{library}_cu{major}")
            except PackageNotFoundError:
                continue
            return major
    return None


def _driver_cuda() -> int | None:
    try:
        status, found = importlib.import_module("cuda.bindings.driver").cuDriverGetVersion()
    except (ImportError, RuntimeError):
        return None
    return None if status else int(found) // 1000
