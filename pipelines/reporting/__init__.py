"""Plots, pictures, tables and HTML."""
