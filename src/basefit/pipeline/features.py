"""The features, a folder each. Their stages run, and their sections are shown, in this order."""

FEATURES = (
    "forecasting",
    "tuning",
    "decisions",
    "diagnosis",
    "audit",
    "explain",
    "uncertainty",
    "comparison",
    "monitoring",
    "handover",
    "tracking",
)
