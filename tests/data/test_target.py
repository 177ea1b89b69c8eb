import numpy as np
import pytest
from support import notes, prepared, quick, saved, table

from basefit import BasefitError


def fraud():
    return table().assign(y=lambda own: np.where(own.a > own.a.quantile(0.8), "fraud", "ok"))


def test_the_rarer_class_is_positive_and_the_summary_says_so(cli):
    assert quick(fraud()).result["positive"] == "fraud"
    assert "positive class fraud" in cli("show").text
    assert quick(fraud(), "target.positive=ok").result["positive"] == "ok"
    with pytest.raises(BasefitError, match="fraud, ok"):
        quick(fraud(), "target.positive=Fraud!")


@pytest.mark.parametrize("labels", [(False, True), ("no", "yes"), (1.0, 2.0), ("None", "NA"), (0, 1)])
def test_labels_stay_the_users_own(labels):
    frame = table().assign(y=lambda own: np.array(labels)[own.y])
    for run in (quick(frame), quick(None, f"dataset.path={saved(frame)}")):
        assert set(run.oof.y) == set(run.predict(frame)) == set(labels)
        assert run.oof.y.tolist() == frame.y[run.oof.row].tolist()
        headers = set(run.predictions(frame, proba=True))
        assert headers == {"y", *(f"proba_{label}" for label in labels)}


@pytest.mark.slow
def test_counts_declared_as_numbers_are_never_classes():
    frame = table().assign(y=lambda own: own.y + (own.a > 2.2) * 6)
    run = quick(frame, "target=regression", "model=lightgbm", "evaluation=standard")
    assert (run.result["task"], run.result["metric"], run.result["split"]["strata"]) == (
        "regression",
        "rmse",
        [],
    )
    assert run.oof.prediction.nunique() > 20


def test_a_transform_outside_its_domain_is_refused():
    frame = table("regression").assign(y=lambda own: own.y.abs() + 1)
    frame.loc[[3, 4], "y"] = [0, -5]
    with pytest.raises(BasefitError, match=r"2 values.*transform=null"):
        quick(frame, "target.transform=log")
    with pytest.raises(BasefitError, match=r"1 value.*transform=log1p"):
        quick(frame.drop(4), "target.transform=log", "splitter.test.size=0")


def test_rows_with_no_target_are_counted():
    frame = table("regression")
    frame.loc[:6, "y"] = [np.nan] * 6 + [np.inf]
    run = quick(frame)
    assert "7 rows with no target" in notes(run)
    assert set(run.splits.fold_0[:7]) == {"unused"}


def test_labels_that_differ_in_case_or_spaces_are_merged():
    frame = fraud()
    frame.loc[frame.index % 10 == 0, "y"] = " " + frame.y.str.upper()
    run = quick(frame)
    assert run.result["folds"] == quick(fraud()).result["folds"]
    assert "merged" in notes(run)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["yes", "yes", "Y", "no", "no", "N"], ["yes"] * 3 + ["no"] * 3),
        ([">50K", ">50K", ">50K.", "low"], [">50K"] * 3 + ["low"]),
        (["yes", "no", "NA", "-", "#WERT!"], ["yes", "no"]),
        (["yes", "no", "unknown"], ["yes", "no", "unknown"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["iOS", "iOS", "IOS", "Android"], ["iOS"] * 3 + ["Android"]),
    ],
)
def test_spellings_of_one_class_are_merged_and_no_others(labels, classes):
    frame = table(rows=20 * len(labels)).assign(y=labels * 20)
    schema = (task := prepared(frame, "target.column=y", "splitter.test.size=0").setup.task).schema
    assert [schema.outcomes[0].classes[y] for y in task.heads[0].samples.y] == classes * 20
    assert type(schema).from_json(schema.to_json()).targets == schema.targets


@pytest.mark.slow
def test_a_target_of_percentages_may_come_back_as_a_spreadsheets_fractions():
    frame = table("regression").assign(y=lambda own: (50 + 5 * own.y).round(1))
    written = frame.assign(y=frame.y.astype(str) + "%")
    run = quick(written[:200], "splitter=holdout")
    fractions = frame[200:].assign(y=frame.y / 100)
    assert run.evaluate(fractions)["score"] == pytest.approx(run.evaluate(written[200:])["score"])


@pytest.mark.slow
@pytest.mark.parametrize("binary", [False, True])
def test_each_output_is_scored_as_it_would_be_alone(binary):
    frame = table("regression").assign(z=lambda own: own.c - own.y / 3, part=np.arange(300) % 3)
    if binary:
        frame[["y", "z"]] = frame[["y", "z"]] > 0
    given = ("splitter=predefined", "splitter.column=part")
    both = quick(frame, *given, "target=multioutput", "target.column=[y,z]").result
    alone = [quick(frame, *given, f"target.column={a}", f"dataset.drop={b}").result for a, b in ("yz", "zy")]
    scores = [result["scores"]["val"] for result in alone]
    assert [head["val"] for head in both["heads"]] == pytest.approx(scores)
    assert both["scores"]["val"] == pytest.approx(np.mean(scores))
