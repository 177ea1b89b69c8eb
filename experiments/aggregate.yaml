# Days become weeks for each shop, and next week's total is forecast.
defaults:
  - override /target: forecast
  - override /model: linear
dataset:
  bundled: shop_sales
  target: sales
  time: date
  series: [shop]
  known_ahead: [promotion]
  aggregate:
    by: [shop]
    period: week
    functions: {sales: sum, promotion: mean}
