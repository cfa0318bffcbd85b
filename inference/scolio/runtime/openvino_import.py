"""OpenVINO, imported without its usage reports."""

import sys
from typing import Any

_REPORTING = ("openvino.tools.ovc", "openvino_telemetry")
"""`import openvino` loads its model converter if it can, and the converter reports each import to Google Analytics."""


def _imported() -> Any:
    barred = [name for name in _REPORTING if name not in sys.modules]
    sys.modules.update(dict.fromkeys(barred))  # type: ignore[arg-type]
    try:
        import openvino.opset13
    finally:
        for name in barred:
            del sys.modules[name]
    return openvino


openvino = _imported()
