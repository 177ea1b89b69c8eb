"""The classes of this feature that are stored with a model, each with its tag."""

CLASSES = (
    ("bands", "basefit.uncertainty.conformal.PredictionIntervals"),
    ("point_masses", "basefit.uncertainty.point_masses.PointMasses"),
)
