"""Pictures of a model, by Matplotlib, which is imported when the first is drawn."""

from svm_client.plots.choice import Kind, draw

__all__ = ["Kind", "draw"]
