"""What is particular to training each network: its data, losses and optimiser."""
