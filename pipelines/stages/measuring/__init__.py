"""What `bench` and the paper's Table 3 share: measuring here or on a board, and keeping the figures."""
