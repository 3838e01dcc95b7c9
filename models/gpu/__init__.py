"""The runtimes for NVIDIA GPUs. Importing them loads none of NVIDIA's libraries."""
