"""A path tracer in Numba, for the CPU and CUDA from one source. The world is in metres, z up."""
