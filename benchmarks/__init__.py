"""Speed and memory, measured through the SDK and a live server. Run a module with `python -m`."""
