"""The Open Inference Protocol. In svm_api, its messages would clash with a caller's own copy."""
