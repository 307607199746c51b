"""Find a corpus's recordings, pair them with their labels, and check both."""
