"""Evaluation protocols and benchmarks."""
