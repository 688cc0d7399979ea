"""Ranking metrics, all on the one sorted walk in csrc/drivers/ranks."""
