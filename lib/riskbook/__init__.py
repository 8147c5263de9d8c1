"""Computational models of risky choice."""
