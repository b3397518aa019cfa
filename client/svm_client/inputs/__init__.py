"""Callers' arrays, lists and data frames, turned into the few forms that the codec takes."""
