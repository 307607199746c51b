"""Audio files and pipes, as mono samples."""
