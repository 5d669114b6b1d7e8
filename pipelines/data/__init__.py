"""Finding, reading and splitting pairs."""
