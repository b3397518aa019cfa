"""Solvers: a `Problem` in, a `Solution` out."""
