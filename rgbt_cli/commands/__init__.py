"""One module a command. Each parses and prints only, and imports `pipelines` when it runs."""
