"""Quantizers: samples in, symbols out. Nothing here knows files or HMMs."""
