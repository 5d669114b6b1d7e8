"""Estimating and checking the transform between the cameras."""
