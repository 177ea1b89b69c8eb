# Any scikit-learn estimator: model.estimator=pkg.module.Class, from the working directory too.
name: custom
estimator: null
preprocessing: plain  # numbers unscaled under their own names; "scaled" suits SVMs and networks
