"""Times prediction over gRPC, beside MLServer and beside a server that does nothing."""
