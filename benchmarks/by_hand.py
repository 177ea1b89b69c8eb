"""The scripts that benchmarks/speed.py times basefit against. They import nothing of basefit.

python by_hand.py lightgbm|stump|sweep TABLE SPLITS TREES
"""

import sys

import pandas as pd
from sklearn.model_selection import cross_validate


def booster(trees):
    from lightgbm import LGBMClassifier

    shape = {"n_estimators": trees, "learning_rate": 0.07, "num_leaves": 31, "min_child_samples": 20}
    return LGBMClassifier(**shape, subsample=0.75, subsample_freq=1, colsample_bytree=0.6, verbose=-1)


def neighbours(k):
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), KNeighborsClassifier(k))


def stump():
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(max_depth=1)


def main(kind, table, splits, trees):
    X, parts = pd.read_csv(table), pd.read_parquet(splits).drop(columns="row")
    y = X.pop("y")
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    folds = [[parts.index[parts[fold] == part].to_numpy() for part in ("train", "val")] for fold in parts]
    scoring = "roc_auc" if y.nunique() == 2 else "neg_log_loss"
    models = {
        "sweep": lambda: map(neighbours, range(1, 51)),
        "stump": lambda: [stump()],
        "lightgbm": lambda: [booster(int(trees))],
    }
    for model in models[kind]():
        scores = cross_validate(model, X, y, cv=folds, scoring=scoring, return_train_score=True)
        print(scores["train_score"].mean(), scores["test_score"].mean())


if __name__ == "__main__":
    main(*sys.argv[1:])
