"""`fit`: the minimiser of the risk on raw data. docs/architecture.md explains how the parts fit together."""
