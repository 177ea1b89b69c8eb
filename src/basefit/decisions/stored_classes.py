"""The classes of this feature that are stored with a model, each with its tag."""

CLASSES = (("calibrated", "basefit.decisions.calibration.Calibrated"),)
