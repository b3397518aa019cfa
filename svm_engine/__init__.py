"""Trains, stores and applies support vector machines. It knows nothing of gRPC."""
