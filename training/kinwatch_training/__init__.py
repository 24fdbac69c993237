"""The workstation's side of kinwatch: recordings in; models, replays and figures out."""

import kinwatch  # noqa: F401  (turns ONNX Runtime's telemetry off before skl2onnx can import it)
