"""Results, as tables and label files, written whole or not at all."""
