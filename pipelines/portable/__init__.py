"""The path from raw frames to boxes, less the network. Bundles ship it to Python 3.6."""
