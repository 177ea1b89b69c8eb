# Forecasts alone: each series' smoothed level, half of its long trend, and its mean season.
name: theta
method: theta
complexity: 1
