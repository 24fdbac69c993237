"""What the detectors' models share: the stored part, ONNX sessions, HMMs and Hu's cascade."""
