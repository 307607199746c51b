"""One task on many recordings, here or on a cluster."""
