# A competition entry for each booster: five stratified folds, AUC, importance.csv, a threshold by macro F1,
# and predictions.csv to hand in. Needs the xgboost and catboost extras.
defaults:
  - override /splitter: kfold
dataset:
  bundled: customers
  predict_path: bundled:customers_new
  target: churned
  id: customer_id
  drop: [spend, visits]
evaluation:
  metric: roc_auc
  metrics: [f1_macro]
  threshold: f1_macro
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: lightgbm,xgboost,catboost
