"""kinwatch watches over a person who lives alone. This package is what runs in their home."""

import os

__version__ = "0.1.0"

# ONNX Runtime reports to its maker and writes a device id unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# After each product NumPy's BLAS spins a thread on every core, and none of ours is large enough to gain.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
