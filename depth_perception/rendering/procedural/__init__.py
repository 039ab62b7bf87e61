"""Random true-to-scale scenes: homes, offices, halls, warehouses, stairs and streets."""
