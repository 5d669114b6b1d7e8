"""The detector. Importing any module here loads PyTorch."""
