"""The paper's three tables: their grids, their training and their figures."""
