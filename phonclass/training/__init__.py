"""From a corpus to a model: frames, then fitting, then calibration."""
