"""Discrete hidden Markov models: symbols in, posteriors and paths out. Nothing here knows audio.

Start with `recursive_map.py`, the paper's algorithm. `forward.py` and `tracker.py` make it fast.
"""
