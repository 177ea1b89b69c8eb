import pytest
from msgspec.structs import replace
from rich.console import Console
from support import CASES

from basefit.cli.curve import print_validation_curve
from basefit.comparison.validation_curve import validation_curve
from basefit.comparison.views.validation_curve import curve_summary
from basefit.runs.folder import RunFolder
from basefit.runs.result import FoldScores, Scores

STORED = RunFolder(next((CASES / "format-1").glob("*-sealed-*"))).finished


def result(train, val, sign=1, **params):
    folds = [sign * (val + shift * train) for shift in (-0.01, 0, 0.01)]
    return replace(
        STORED,
        run=str(params),
        verdict="good",
        greater_is_better=sign > 0,
        plain_config={"model": {"params": params}, "evaluation": {"margin": 0.05}},
        scores=Scores(sign * train, sign * val, None, sign * 0.5),
        folds=[FoldScores(0, None, score, None, 2, 1) for score in folds],
        split=replace(STORED.split, val_over_train=0.5),
    )


def curve_of(results):
    return validation_curve(results, max(results, key=lambda run: run.sign * run.scores.val).run)


def depths(sign=1):
    scores = {None: (1, 0.7), 4: (0.85, 0.8), 1: (0.62, 0.6), 3: (0.82, 0.799), 12: (0.97, 0.72)}
    return [result(train, val, sign, max_depth=depth) for depth, (train, val) in scores.items()]


@pytest.mark.parametrize("sign", [1, -1])
def test_each_value_gets_its_zone(sign):
    curve = curve_of(depths(sign))
    assert (curve.parameter, curve.best) == ("model.params.max_depth", 4)
    zones = [(point.value, point.zone) for point in curve.points]
    assert zones == [(1, "underfits"), (3, "fits"), (4, "fits"), (12, "overfits"), (None, "overfits")]


@pytest.mark.parametrize(
    "varied",
    [
        [{"a": 1, "b": 1}, {"a": 2, "b": 1}, {"a": 3, "b": 2}],
        [{"a": "x"}, {"a": "y"}, {"a": "z"}],
        [{"random_state": seed} for seed in range(3)],
        [{"a": 1}, {"a": 2}],
    ],
)
def test_only_one_numeric_parameter_makes_a_curve(varied):
    assert curve_of([result(0.9, 0.8, **params) for params in varied]) is None


def test_the_drawing_fits_the_screen_and_places_the_extremes_at_its_ends():
    console = Console(width=80, record=True)
    print_validation_curve(curve_of(depths()), console)
    lines = console.export_text().splitlines()
    axis, first, last = lines[2], lines[3], lines[7]
    assert first.index("v") == axis.index("0.600")
    assert last.index("t") == len(axis) - 1
    assert lines[5].endswith("fits, best")


def test_nothing_fits_where_the_best_run_has_no_signal():
    curve = curve_of([replace(run, verdict="no_signal") for run in depths()])
    assert {point.zone for point in curve.points} == {"no signal"}
    assert "At no value" in curve_summary(curve)
