"""Throws generated malformed requests and damaged model files at a server of its own."""
