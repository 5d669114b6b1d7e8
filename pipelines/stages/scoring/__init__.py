"""What `eval`, `compare` and `visualize` share: the model, its pairs and its stored scores."""
