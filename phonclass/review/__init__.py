"""Find the labels that are likely wrong, and show them."""
