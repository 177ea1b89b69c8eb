"""A forecast's scores by step and by series, its pictures, and its references."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import CASES, quick

import basefit
from basefit.report.run import shared_report
from basefit.runs.folder import RunFolder

FORECAST = (
    "target=forecast",
    "dataset.time=t",
    "splitter=time_series",
    "splitter.folds=2",
    "target.season=4",
)
PANEL = (*FORECAST, "dataset.series=id", "target.steps=2")
HOSTILE = "=<b>$x$</b>"


def panel(steps=60, sizes=(1, 10, 1000, 100, 5), seed=0):
    """Seasonal series of very different sizes. The first is the noisiest of late."""
    random, t = np.random.default_rng(seed), np.arange(steps)
    noise = [0.1 + (index == 0) * (t > steps / 2) for index in range(len(sizes))]
    values = [
        size * (20 + 0.1 * t + 3 * np.sin(t * np.pi / 2) + random.normal(size=steps) * own)
        for size, own in zip(sizes, noise, strict=True)
    ]
    names = [HOSTILE, *(f"s{index}" for index in range(1, len(sizes)))]
    frames = (pd.DataFrame({"id": name, "t": t, "y": y}) for name, y in zip(names, values, strict=True))
    return pd.concat(frames, ignore_index=True)


def traces(run):
    return pd.read_parquet(Path(run.path) / "traces.parquet")


def by_hand(frame, run):
    """Each val forecast with its naive rivals and its scale."""
    val = run.oof.join(frame[["id", "t"]], on="row")
    y = {name: own.y.to_numpy() for name, own in frame.groupby("id")}
    past = [y[name][: t - step + 1] for name, t, step in zip(val.id, val.t, val.step, strict=True)]
    return val.assign(
        last_known_value=[own[-1] for own in past],
        seasonal_value=[y[name][t - 4] for name, t in zip(val.id, val.t, strict=True)],
        unit=[np.abs(own[4:] - own[:-4]).mean() for own in past],
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_scores_by_step_and_series_are_those_worked_by_hand(seed):
    frame = panel(seed=seed).assign(w=np.random.default_rng(seed).uniform(0.5, 2, 300))
    run = quick(frame, *PANEL, "model=theta", "dataset.weight=w")
    val, found = by_hand(frame, run), run.result["forecast"]
    stored = pd.read_csv(Path(run.path) / "series_scores.csv").set_index("id")
    assert list(stored.index) == ["s2", "s3", "s1", "s4", f"'{HOSTILE}"]
    stored = stored.rename({f"'{HOSTILE}": HOSTILE})
    for rival in ("prediction", "last_known_value", "seasonal_value"):
        error = val.weight * (val[rival] - val.y).abs()
        parts = val.assign(error=error, scaled=error / val.unit, size=val.weight * val.y.abs())
        for metric, (above, below) in {"mase": ("scaled", "weight"), "wape": ("error", "size")}.items():
            sums = parts.groupby("id")[[above, below]].sum()
            column = metric if rival == "prediction" else f"{metric}_{rival}"
            assert stored[column].to_dict() == pytest.approx((sums[above] / sums[below]).to_dict())
            sums = parts.groupby(["step", "fold"])[[above, below]].sum()
            steps = [own["naive"].get(rival.replace("_", " "), own)[metric] for own in found["steps"]]
            assert steps == pytest.approx((sums[above] / sums[below]).groupby("step").mean().tolist())
    assert found["mase"] == pytest.approx(run.result["metrics"]["mase"]["val"])
    assert (found["largest"][0]["series"], found["worst"][0]["series"]) == (["s2"], [HOSTILE])
    assert (found["forecasts"], found["without_scale"], found["fallen_back"]) == (len(val), 0, 0)


@pytest.mark.slow
def test_forecasts_that_fell_back_or_have_no_scale_are_counted(cli):
    late = pd.DataFrame({"id": "late", "t": range(40, 60), "y": np.arange(20.0) ** 2})
    flat = pd.DataFrame({"id": "flat", "t": range(60), "y": 7.0})
    frame = pd.concat([panel(), late, flat]).rename(columns={"id": "size"})
    run = quick(frame, *FORECAST, "dataset.series=size", "model=theta")
    stored = pd.read_csv(Path(run.path) / "series_scores.csv").set_index("series_size")
    rows = stored.forecasts["flat"]
    assert stored.fallen_back[stored.fallen_back > 0].to_dict() == {"flat": rows, "late": 3}
    assert stored.without_scale[stored.without_scale > 0].to_dict() == {"flat": rows, "late": 1}
    shown = cli("show", run.path)
    assert f"{rows + 3} fell back and {rows + 1} had no scale for mase" in shown.text
    assert len(shown.out.splitlines()) <= 24


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This model learned from no row")
def test_no_sealed_value_is_drawn_or_shapes_a_picture():
    frame = panel()
    run = quick(frame, *PANEL)
    sealed = (run.splits.fold_0 == "test").to_numpy()
    other = quick(frame.assign(y=frame.y.mask(sealed, frame.y * 3)), *PANEL)
    pd.testing.assert_frame_equal(drawn := traces(run), traces(other))
    assert drawn.time[drawn.line == "history"].max() == frame.t[~sealed].max()
    assert_draws_what_predict_gives(run, frame[~sealed])
    assert list(run.charts)[-4:-1] == ["forecast:s2", "forecast:s3", f"forecast:{HOSTILE}"]


def assert_draws_what_predict_gives(run, history):
    coming = traces(run).query("line == 'forecast'")
    given = run.predictions(history, interval=0.9).set_index(["id", "t"])
    given = given.loc[list(zip(coming.series, coming.time, strict=True))]
    assert len(coming) >= 6
    np.testing.assert_allclose(coming[["value", "lower", "upper"]], given[["y", "lower", "upper"]])


@pytest.mark.slow
def test_a_final_run_draws_all_of_its_history(cli):
    frame = panel()
    parent = quick(frame, *PANEL, "model=theta")
    final = parent.finalize()
    assert traces(final).query("line == 'history' and series == 's2'").value.tolist() == pytest.approx(
        frame.y[frame.id == "s2"].tolist()
    )
    assert_draws_what_predict_gives(final, frame)
    assert final.result["forecast"] == parent.result["forecast"]
    assert (Path(final.path) / "series_scores.csv").exists()
    shutil.rmtree("outputs/tables")
    assert cli("report", final.path).status == 0
    page = (Path(final.path) / "report.html").read_text()
    assert "Forecast: s2" in page and "Shaded: the 90% interval" in page and "<b>$x$" not in page
    assert "Forecast: s2" not in shared_report(RunFolder(Path(final.path)))


@pytest.mark.slow
def test_a_forecast_is_drawn_only_where_its_known_ahead_columns_are_given():
    frame = panel(sizes=(10,)).assign(promo=np.random.default_rng(0).integers(0, 2, 60)).drop(columns="id")
    frame.loc[59, "y"] = np.nan
    words = (*FORECAST, "target.steps=2", "dataset.known_ahead=promo")
    run = quick(frame, *words)
    assert "No forecast is drawn: the model needs 'promo'" in run.charts["forecast"].caption
    assert "1 of 2 steps are not drawn" in run.finalize().charts["forecast"].caption
    unread = quick(frame, *words, "model=theta").charts["forecast"]
    assert "forecast" in [name for name, *_ in unread.legend]


@pytest.mark.slow
def test_a_short_series_is_drawn_without_an_interval():
    frame = panel(24, (10,)).drop(columns="id")
    run = quick(frame.assign(t=pd.date_range("2020", periods=24, tz="Asia/Tokyo")), *FORECAST, "model=theta")
    assert "Too few val rows for an interval" in run.charts["forecast"].caption
    assert "forecast" in [name for name, *_ in run.charts["forecast"].legend]


def test_a_run_of_an_earlier_release_has_its_past_drawn(cli):
    shutil.copytree(CASES / "format-1-models", "old")
    results = {path.parent: json.loads(path.read_text()) for path in Path("old").rglob("result.json")}
    folder = next(path for path, result in results.items() if result.get("task") == "forecast")
    drawn = [chart for name, chart in basefit.load(folder).charts.items() if name.startswith("forecast")]
    assert "these rows have none" in cli("slice", folder, "--metric", "mase").err
    assert drawn and all("stored no forecast" in chart.caption for chart in drawn)


@pytest.mark.slow
def test_a_classical_reference_that_wins_is_suggested_and_gives_its_score():
    frame = pd.DataFrame({"t": range(300), "y": 50 + np.random.default_rng(0).normal(size=300)})
    words = (*FORECAST[:3], "model=tree", "model.params.max_depth=20", "model.params.min_samples_leaf=1")
    result = quick(frame, *words, "evaluation=standard").result
    assert list(result["diagnosis"]["headroom"]) == ["dummy", "ets", "theta", "lightgbm"]
    assert "from each series' own past alone" in result["diagnosis"]["explanation"]
    found = next(own for own in result["suggestions"] if own["overrides"][0] == "model=ets")
    again = quick(frame, *words, *found["overrides"]).result
    assert again["scores"]["val"] == pytest.approx(found["val"])
    assert "is a forecast too" in again["diagnosis"]["explanation"]
    assert "ignored_setting" not in [own["check"] for own in again["findings"]]


def test_a_slice_of_large_values_is_no_worse_by_a_scaled_metric(cli):
    run = quick(panel(120), *PANEL, "model=dummy")
    for metric, worse in {"mae": "s2", "mase": HOSTILE, "wape": HOSTILE}.items():
        slices = cli("slice", run.path, "id", "--metric", metric, "--json").json["slices"]
        assert [own["value"] for own in slices if own["worse"]] == [worse]


@pytest.mark.slow
def test_mase_is_compared_only_on_the_same_scale(cli):
    for season in (4, 4, 2):
        quick(panel(), *PANEL, "model=dummy", f"target.season={season}")
    assert "Set apart" not in cli("compare").text
    assert "other season (the scale of mase)" in cli("compare", "--metric", "mase").text
