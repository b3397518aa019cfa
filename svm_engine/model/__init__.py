"""A trained model: its fitted transform, its machines, its report, and its file."""
