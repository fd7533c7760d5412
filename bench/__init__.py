"""Benchmarks that run the program as whole processes and check its answers."""
