"""Everything that outlives the server, kept through one primitive: create a blob if it is absent."""
