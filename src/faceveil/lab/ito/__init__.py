"""Ito et al.'s method as published, its two baselines, and its tables."""
