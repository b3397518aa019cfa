"""Cross-validation, and the searches that are built on it."""
