"""Discrete hidden Markov models: symbols in, posteriors and paths out. Nothing here knows audio.

Start with `forward.py`, which holds the paper's algorithm, and `tracker.py`, which runs it.
"""
