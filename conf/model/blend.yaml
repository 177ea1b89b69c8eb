# Several unlike models, weighted on out-of-fold predictions: the strongest baseline, and the slowest.
name: blend
early_stopping: inner
members:  # model.members.NAME=null takes one out
  lightgbm:
    classifier: lightgbm.LGBMClassifier
    regressor: lightgbm.LGBMRegressor
    preprocessing: native
    params: {n_estimators: 1000, learning_rate: 0.07, subsample: 0.75, colsample_bytree: 0.6}
  linear:
    classifier: sklearn.linear_model.LogisticRegression
    regressor: sklearn.linear_model.Ridge
    preprocessing: robust
    pick_penalty: true
    classifier_params: {max_iter: 200}
  extra_trees:
    classifier: sklearn.ensemble.ExtraTreesClassifier
    regressor: sklearn.ensemble.ExtraTreesRegressor
    preprocessing: trees
    tree_rows: 24000
    params: {n_estimators: 60, min_samples_leaf: 2, max_features: 0.5}
