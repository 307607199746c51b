"""Label files. `formats.py` lists the formats, and every reader gives the same kind of tier."""
