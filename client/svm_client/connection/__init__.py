"""Reaching a server: channels, retries, and a server of one's own."""
