"""Running a network: in torch on a GPU, and on a CPU in onnxruntime, from a cached export."""
