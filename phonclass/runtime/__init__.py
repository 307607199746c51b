"""Threads, processes and compiled kernels. Nothing here knows of speech."""
