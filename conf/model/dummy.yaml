# Ignores the features: class shares, the mean, or a forecast's last known value.
name: dummy
method: dummy
complexity: 0
similar: [sklearn.dummy.]
