"""Multicore and specialised linear solvers, each under the names and options of LinearSVC and LinearSVR."""

import os

CORES = os.cpu_count() or 1
TOL = 1e-4  # scikit-learn's default; each library measures it in its own way
