"""The classes of this feature that are stored with a model, each with its tag."""

CLASSES = (
    ("series_scale", "basefit.forecasting.models.series_scale.OnSeriesScale"),
    ("naive", "basefit.forecasting.models.naive.Naive"),
    ("drift", "basefit.forecasting.models.guard.Drift"),
    ("guarded", "basefit.forecasting.models.guard.Guarded"),
    ("classical", "basefit.forecasting.models.classical.Classical"),
    ("anchored", "basefit.forecasting.models.anchored.Anchored"),
)
