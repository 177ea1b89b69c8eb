"""The features, a folder each. Their stages run, and their sections are shown, in this order."""

FEATURES = (
    "forecasting",
    "diagnosis",
    "decisions",
    "tuning",
    "audit",
    "explain",
    "uncertainty",
    "comparison",
    "champion",
    "monitoring",
    "handover",
    "tracking",
)
