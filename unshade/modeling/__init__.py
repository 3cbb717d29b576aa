"""The models' base classes, their backbone, and ONNX export."""
