# Forecasts alone: exponential smoothing of each series, with a trend and a season where they fit.
name: ets
method: ets
complexity: 1
