"""One module a stage: spec in, artifact out."""
