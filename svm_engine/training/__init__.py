"""From options and a dataset, through problems for the solvers, to a model."""
