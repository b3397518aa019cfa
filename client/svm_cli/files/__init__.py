"""Reads users' CSV, TSV, Parquet and LIBSVM files into what the SDK takes."""
