"""Each leak check on a table with the fault planted, and on an honest one that resembles it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from support import CASES, config_of

from basefit.audit.run import audit, with_fixed_scores
from basefit.config.words import merge_overrides
from basefit.evaluation.crossval import cross_validate
from basefit.runs.prepare import prepare

ROWS = 600


# Composing a config costs more than auditing a small table.
composed = cache(config_of)


def setup_of(frame, *overrides):
    return prepare(composed("workers=1", *overrides), frame).setup


def raised(frame, *overrides):
    findings = audit(setup_of(frame, "target.column=y", *overrides)).findings
    return {(f.check, f.level, f.columns) for f in findings if f.level != "info"}


def fix_of(frame, *overrides):
    """The fixes of all findings, once they have been seen to leave no error."""
    findings = audit(setup_of(frame, "target.column=y", *overrides)).findings
    fix = merge_overrides((), [word for finding in findings for word in finding.fix])
    assert "error" not in {level for _, level, _ in raised(frame, *overrides, *fix)}
    return fix


def honest(classes=False, rows=ROWS):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["x1", "x2", "x3"])
    frame["colour"] = random.choice(["red", "green", "blue"], rows)
    y = frame.x1 + 0.7 * frame.x2 + random.normal(size=rows)
    return frame.assign(y=(y > 0).astype(int) if classes else y + 10), random


def prose(endings, random):
    words = ["".join(random.choice(list("aeilmnrst"), 6)) for _ in range(200)]
    return [" ".join([*random.choice(words, 10), str(ending)]) for ending in endings]


NUMBER_LEAKS = {
    "copy": lambda y, r: y,
    "copy with blanks": lambda y, r: y.mask(r.random(ROWS) < 0.4),
    "monotone": lambda y, r: np.exp(-y),
    "noisy": lambda y, r: y + r.normal(0, 0.15, ROWS),
    "noisy and rescaled": lambda y, r: 40 * (y + r.normal(0, 0.15, ROWS)),
    "bands": lambda y, r: np.where(y > 10.5, "high", "low"),
    "in text": lambda y, r: prose(y.round(3), r),
}
CLASS_LEAKS = {
    "recoding": lambda y, r: y.map({0: "kept", 1: "lost"}),
    "few wrong labels": lambda y, r: y ^ (r.random(ROWS) < 0.015),
    "noisy": lambda y, r: y + r.normal(0, 0.1, ROWS),
    "threshold": lambda y, r: 50 * (y + r.random(ROWS)),
    "blank": lambda y, r: np.where(y, r.normal(size=ROWS), np.nan),
    "zero": lambda y, r: y * r.lognormal(size=ROWS),
    "word": lambda y, r: prose(y.map({0: "", 1: "refunded"}), r),
}


@pytest.mark.parametrize("classes", [False, True])
def test_an_honest_table_raises_nothing(classes):
    assert raised(honest(classes)[0]) == set()


@pytest.mark.parametrize(
    ("classes", "kind"), [*((False, kind) for kind in NUMBER_LEAKS), *((True, kind) for kind in CLASS_LEAKS)]
)
def test_a_column_made_from_the_target_is_an_error(classes, kind):
    frame, random = honest(classes)
    frame["made"] = (CLASS_LEAKS if classes else NUMBER_LEAKS)[kind](frame.y, random)
    assert raised(frame) == {("target_leak", "error", ("made",))}


@pytest.mark.parametrize("other", [np.subtract, np.add, np.divide, np.multiply])
def test_columns_that_combine_into_the_target_are_named_together(other):
    frame, random = honest()
    frame["a"] = random.lognormal(2, 0.8, ROWS)
    frame["b"] = other(frame.y, frame.a)
    frame.loc[:5, "b"] *= 3
    frame.loc[10:60, "a"] = np.nan
    assert raised(frame) == {("target_leak", "error", ("a", "b"))}


def priced():
    frame, random = honest()
    frame["size"] = random.lognormal(0, 0.5, ROWS).round(1) + 0.1
    frame["y"] *= frame["size"] ** 2
    return frame.assign(per_unit=frame.y / frame["size"])


def test_the_fix_of_a_product_keeps_the_size_and_is_scored_with_it():
    setup = setup_of(priced(), "target.column=y", "model=linear")
    (finding,) = with_fixed_scores(setup, audit(setup))
    assert (finding.columns, finding.fix) == (("size", "per_unit"), ("dataset.drop=[per_unit]",))
    fixed = setup_of(priced(), "target.column=y", "model=linear", *finding.fix)
    expected = cross_validate(fixed, train=False).val_scores(fixed.metric).mean()
    assert finding.score_if_fixed == pytest.approx(expected)


def test_trusting_the_rate_drops_the_size_instead():
    assert fix_of(priced(), "dataset.trusted=[per_unit]") == ["dataset.drop=[size]"]


def test_a_kept_denominator_hides_no_second_formula():
    frame, random = honest()
    tries = random.integers(20, 900, ROWS)
    frame = frame.assign(tries=tries, hits=frame.y * tries, root=np.sqrt(frame.y) * tries)
    assert fix_of(frame) in (["dataset.drop=[hits,root]"], ["dataset.drop=[root,hits]"])


def test_a_rounded_weighted_mean_is_named_whole():
    frame, random = honest()
    town = random.uniform(12, 50, ROWS)
    road = town + random.uniform(-4, 20, ROWS)
    frame = frame.assign(town=town, road=road, y=1 / (0.7 / town + 0.3 / road)).round()
    assert fix_of(frame) == ["dataset.drop=[town,road]"]


def test_follow_ups_that_stop_at_the_event_are_one_finding():
    frame, random = honest(True)
    last = np.where(frame.y, random.integers(0, 30, ROWS), 30)
    visits = {f"v{n}": np.where(n <= last, random.normal(size=ROWS), np.nan) for n in range(1, 31)}
    frame = frame.assign(**visits, last=last, x3=frame.x3.mask(frame.index == frame.y.argmax()))
    assert {frozenset(columns) for _, _, columns in raised(frame)} == {frozenset(visits), frozenset(["last"])}


def test_columns_that_leak_alike_are_one_finding():
    frame, _ = honest()
    ((_, _, columns),) = raised(frame.assign(**{f"k{n}": frame.y * n for n in range(2, 8)}))
    assert len(columns) == 6


def test_the_value_of_the_option_taken_is_an_error():
    frame, random = honest()
    frame["y"] = np.argmax(frame[["x1", "x2", "x3"]] + random.normal(0, 2, (ROWS, 3)), axis=1)
    prices = frame[["x1", "x2", "x3"]].to_numpy()
    assert raised(frame.assign(lowest=prices.min(axis=1))) == set()
    assert raised(frame.assign(paid=prices[frame.index, frame.y])) == {("target_leak", "error", ("paid",))}


def test_a_flag_that_only_one_class_can_have_is_a_question():
    frame, random = honest(True)
    chance = random.random(ROWS)
    assert raised(frame.assign(joined=chance < np.where(frame.y, 0.7, 0.1))) == set()
    assert raised(frame.assign(joined=chance < 0.7 * frame.y)) == {
        ("suspicious_feature", "warning", ("joined",))
    }


def test_a_lookup_and_a_shallow_tree_are_found():
    frame, random = honest(True)
    key = random.integers(0, 2, ROWS)
    assert raised(frame.assign(a=key, b=key ^ frame.y)) == {("target_leak", "error", ("a", "b"))}
    frame["y"] = (frame.x1 > -0.3) & (frame.x3 < 0.5)
    assert raised(frame) == {("target_leak", "error", ("x1", "x3"))}


def test_a_threshold_on_a_difference_is_a_question():
    frame, _ = honest()
    assert raised(frame.assign(y=frame.x1 > frame.x2)) == {("suspicious_feature", "warning", ("x1", "x2"))}


def test_one_leak_does_not_hide_the_next():
    frame, random = honest()
    parts = random.normal(0, 3, (2, ROWS))
    frame = frame.assign(copy=frame.y, a=parts[0], b=frame.y - parts[0], c=parts[1], d=frame.y + parts[1])
    assert {columns for _, _, columns in raised(frame)} == {("copy",), ("a", "b"), ("c", "d")}


def test_a_leak_of_a_rare_class_survives_sampling():
    frame, random = honest(rows=20_000)
    frame = frame.assign(y=(frame.x3 > 2.9).astype(int), w=random.integers(0, 4, len(frame)))
    assert raised(frame) == raised(frame, "dataset.weight=w") == {("target_leak", "error", ("x3",))}


def test_a_leak_of_the_second_output_is_found():
    frame, random = honest()
    frame = frame.assign(z=random.normal(size=ROWS)).eval("made = 3 * z")
    assert raised(frame, "target.column=[y,z]") == {("target_leak", "error", ("made",))}


def test_presence_that_means_one_class_is_a_warning():
    frame, random = honest(True)
    some = random.random(ROWS) < 0.2
    assert raised(frame.assign(note=frame.x3.where(some))) == set()
    assert raised(frame.assign(note=frame.x3.where(some & (frame.y == 1)))) == {
        ("suspicious_feature", "warning", ("note",))
    }


def test_a_dominant_cause_is_a_question_and_no_error():
    frame, random = honest()
    frame["y"] = 8 * frame.x1 + frame.x2 + random.normal(0, 0.5, ROWS)
    assert raised(frame) == {("suspicious_feature", "warning", ("x1",))}


@pytest.mark.parametrize("seed", range(4))
def test_separable_classes_are_no_error(seed):
    X, y = make_blobs(400, 4, centers=2 + seed % 2, random_state=seed)
    assert "error" not in {level for _, level, _ in raised(pd.DataFrame(X).add_prefix("x").assign(y=y))}


def test_an_outlier_shared_with_the_target_is_no_leak():
    frame, _ = honest()
    frame.loc[:5, ["x3", "y"]] = 1e6
    assert raised(frame) == set()


def test_a_trait_of_a_declared_group_is_no_leak():
    frame, random = honest()
    site = random.integers(0, 20, ROWS)
    frame = frame.assign(site=site, height=random.normal(size=20)[site], y=random.normal(size=20)[site])
    assert raised(frame, "dataset.group=site") == set()


def test_an_identifier_that_predicts_the_target_is_a_warning():
    frame, _ = honest(True)
    assert raised(frame.assign(id=range(ROWS))) == set()
    assert raised(frame.sort_values("y").assign(id=range(ROWS))) == {
        ("suspicious_feature", "warning", ("id",))
    }


def test_a_sorted_file_is_only_noted():
    findings = audit(setup_of(honest(True)[0].sort_values("y"), "target.column=y")).findings
    assert [(f.check, f.level, f.columns) for f in findings] == [("suspicious_feature", "info", ())]


def test_a_trusted_column_is_quiet_and_hides_no_other():
    frame, _ = honest()
    frame = frame.assign(a=frame.y, b=-frame.y)
    assert raised(frame, "dataset.trusted=[a]") == {("target_leak", "error", ("b",))}
    assert raised(frame, "dataset.trusted=[a,b]") == set()


def test_a_trusted_column_hides_no_formula():
    frame, _ = honest()
    frame = frame.assign(a=frame.y, b=5 * frame.x3, c=frame.y - 5 * frame.x3).drop(columns="x3")
    assert raised(frame, "dataset.trusted=[a]") == {("target_leak", "error", ("b", "c"))}
    assert raised(frame, "dataset.trusted=[a,b]") == {("target_leak", "error", ("c",))}


@pytest.mark.slow
@pytest.mark.parametrize("classes", [False, True])
def test_wide_noise_raises_nothing(classes):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(100, 1000))).add_prefix("x")
    assert raised(frame.assign(y=np.arange(100) % 2 if classes else random.normal(size=100))) == set()


def test_ten_rows_prove_no_more_than_a_hint():
    overrides = [f"dataset.path={CASES / 'diabetes.csv'}", "target.column=Has diabetes"]
    found = audit(setup_of(None, *overrides, "splitter=kfold", "splitter.folds=2", "splitter.test.size=0"))
    r = {entry["feature"]: entry["r"] for entry in found.associations}
    assert next(iter(r)) == "Eats sugar products"
    assert r | {"Gender": abs(r["Gender"])} == pytest.approx(
        {"Height (cm)": -0.1850, "Weight (kg)": 0.2609, "Gender": 0.4082, "Eats sugar products": -0.8165},
        abs=1e-4,
    )
    assert [(f.check, f.level, f.columns) for f in found.findings] == [
        ("suspicious_feature", "info", ("Eats sugar products",))
    ]


def test_associations_match_pearson_and_the_planted_skill():
    frame, _ = honest(rows=8000)
    setup = setup_of(frame, "target.column=y")
    found = {entry["feature"]: entry for entry in audit(setup).associations}
    dev = frame.iloc[setup.task.heads[0].samples.row]
    assert found["x1"]["r"] == pytest.approx(dev.x1.corr(dev.y))
    assert found["x1"]["skill"] == pytest.approx(1 / 2.49, abs=0.04)
    assert found["colour"] == {"feature": "colour", "r": None, "skill": pytest.approx(0, abs=0.01)}


def test_the_audit_is_repeatable_and_blind_to_the_test_rows():
    frame, _ = honest(rows=6000)
    setup = setup_of(frame, "target.column=y")
    sealed = ~frame.index.isin(setup.task.heads[0].samples.row)
    frame.loc[sealed, "x3"] = frame.y
    assert sealed.any()
    assert audit(setup_of(frame, "target.column=y")) == audit(setup)


def test_the_target_times_a_rate_per_category_is_found():
    frame, random = honest()
    frame = frame.assign(y=100 + 5 * frame.y, state=random.choice(list("abcd"), ROWS))
    rate = frame.state.map({"a": 0.02, "b": 0.07, "c": 0.1, "d": 0.2})
    assert raised(frame) == set()
    assert raised(frame.assign(tax=(frame.y * rate).round(3))) == {("target_leak", "error", ("tax",))}


def test_a_sum_is_found_though_its_fee_goes_with_one_part():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"base": random.gamma(2, 8, ROWS), "extra": random.gamma(2, 1, ROWS)}).round(2)
    frame["y"] = frame.base + frame.extra + np.where(frame.extra > 2, 2.5, 0.5)
    assert raised(frame) == {("target_leak", "error", ("base", "extra"))}


@pytest.mark.parametrize("seed", range(4))
def test_a_heavy_tail_does_not_make_an_honest_column_exact(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": random.normal(size=ROWS), "income": random.lognormal(8, 2, ROWS).round()})
    frame["y"] = frame.income / 1000 + frame.a + random.normal(size=ROWS)
    assert raised(frame) == set()
    copy = frame.assign(made=7 * frame.y + random.normal(0, 0.1 * frame.y.std(), ROWS))
    assert any(level == "error" and "made" in columns for _, level, columns in raised(copy))


def test_a_scaled_copy_of_a_target_that_is_mostly_zero_is_exact_despite_jitter():
    random = np.random.default_rng(0)
    y = random.lognormal(5, 1, ROWS) * (random.random(ROWS) < 0.2)
    frame = pd.DataFrame({"a": random.normal(size=ROWS), "made": 7 * y + random.normal(size=ROWS), "y": y})
    assert raised(frame) == {("target_leak", "error", ("made",))}
