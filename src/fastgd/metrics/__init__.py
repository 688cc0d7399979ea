"""Ranking metrics."""

__all__: list[str] = []
