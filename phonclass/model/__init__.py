"""A trained model: its decoder, calibration, results and file."""
