"""Numeric kernels that Numba compiles for this CPU. They know nothing of poems, nor of how a model is wired."""
