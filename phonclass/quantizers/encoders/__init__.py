"""Pretrained speech encoders. torch is imported only here, and only when one is opened."""
