"""The `svm` command."""
