# Several unlike models, weighted on out-of-fold predictions: the strongest baseline, and the slowest.
name: blend
complexity: 8
early_stopping: inner
least_weight: 0.15  # a member that earns less in the first repeat is not fitted in the later ones
# model.members.NAME=null takes one out; min_rows, max_rows and forecasts say where it joins.
# Under model.time_limit they join in this order.
members:
  lightgbm:  # small leaves, for the sharp edges that the smooth members miss
    classifier: lightgbm.LGBMClassifier
    regressor: lightgbm.LGBMRegressor
    preprocessing: native
    params:
      n_estimators: 1000
      learning_rate: 0.15
      subsample: 0.75
      colsample_bytree: 0.7
      num_leaves: 20
      min_child_samples: 3
  linear:
    classifier: sklearn.linear_model.LogisticRegression
    regressor: sklearn.linear_model.Ridge
    preprocessing: robust
    pick_penalty: true
    classifier_params: {max_iter: 200, tol: 0.0005}
  slow_lightgbm:  # small steps, on generated features too
    classifier: lightgbm.LGBMClassifier
    regressor: lightgbm.LGBMRegressor
    preprocessing: native
    generate_features: auto
    min_rows: 2500
    forecasts: false
    params: {n_estimators: 1500, learning_rate: 0.05, subsample: 0.75, colsample_bytree: 0.8, colsample_bynode: 0.5}
  gaussian_process:
    classifier: basefit.models.gaussian_process.GPClassifier
    regressor: basefit.models.gaussian_process.GPRegressor
    preprocessing: robust
    max_rows: 100000
    forecasts: false
    params: {fine_from: 6000}  # from so many train rows, it follows each row's neighbours
  random_lightgbm:  # splits at random points, which smooths
    classifier: lightgbm.LGBMClassifier
    regressor: lightgbm.LGBMRegressor
    preprocessing: native
    generate_features: auto
    min_rows: 3000
    forecasts: false
    params:
      n_estimators: 1500
      learning_rate: 0.08
      extra_trees: true
      subsample: 0.75
      colsample_bytree: 0.6
      min_child_samples: 5
      max_bin: 127
  extra_trees:
    classifier: sklearn.ensemble.ExtraTreesClassifier
    regressor: sklearn.ensemble.ExtraTreesRegressor
    preprocessing: trees
    min_rows: 1000
    forecasts: false
    tree_rows: 24000
    params: {n_estimators: 24, min_samples_leaf: 1, max_features: 0.5}
  network:
    classifier: basefit.models.network.NetworkClassifier
    regressor: basefit.models.network.NetworkRegressor
    preprocessing: robust
    generate_features: auto
    min_rows: 4000
    forecasts: false
  ets:
    forecasts: true
  theta:
    forecasts: true
