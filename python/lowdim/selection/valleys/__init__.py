"""Clusters as places with valleys in the density between them.

`proposals` suggests partitions, `judge` keeps only the boundaries that lie in a valley, and `search` repeats both
within each group that is found.
"""
