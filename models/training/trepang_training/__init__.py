"""Training and ONNX export for Trepang's networks."""
