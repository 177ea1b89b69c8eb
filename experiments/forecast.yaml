# Each shop's sales for seven days in a row. Promotions are planned, so they are known ahead.
defaults:
  - override /target: forecast
  - override /model: linear
dataset:
  bundled: shop_sales
  target: sales
  time: date
  series: [shop]
  known_ahead: [promotion]
target:
  steps: 7
