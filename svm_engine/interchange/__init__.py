"""Models to and from LIBSVM, scikit-learn and ONNX. It runs on the client's side only."""

lazy from svm_engine.interchange.libsvm_reader import from_libsvm
lazy from svm_engine.interchange.libsvm_writer import to_libsvm
lazy from svm_engine.interchange.onnx_writer import to_onnx
lazy from svm_engine.interchange.scikit_learn import from_scikit_learn

__all__ = ["from_libsvm", "from_scikit_learn", "to_libsvm", "to_onnx"]
