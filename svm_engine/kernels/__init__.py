"""Kernel matrices as operators: blocks and products are computed when asked for, never stored whole."""
