"""Converts scikit-learn estimators to ONNX graphs."""

from typing import Any

from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType

# Pinned, so that a bundle from a new workstation still loads in the oldest ONNX Runtime that a Pi may have.
OPSETS = {"": 17, "ai.onnx.ml": 3}


def export_graph(estimator: Any, columns: int, options: dict[Any, Any] | None = None) -> bytes:
    """A graph from (n, columns) float32 rows. The same estimator always gives the same bytes."""
    inputs = [("rows", FloatTensorType([None, columns]))]
    model = convert_sklearn(estimator, "kinwatch", inputs, target_opset=OPSETS, options=options)
    model.opset_import.sort(key=lambda opset: opset.domain)
    return bytes(model.SerializeToString())
