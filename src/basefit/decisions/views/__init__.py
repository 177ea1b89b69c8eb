"""The sentences and charts of thresholds, costs and calibration."""
