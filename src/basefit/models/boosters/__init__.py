"""LightGBM, XGBoost and CatBoost behind one way of fitting and stopping."""
