from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import case, checks, quick, saved, table

from basefit import BasefitError


def test_an_id_is_left_out_announced_and_can_be_brought_back():
    run = quick(case("types"), "target.column=target")
    assert run.result["features"]["excluded"] == {"Id": "identifier"}
    assert "identifier" in checks(run)
    assert (
        "Id"
        in quick(case("types"), "target.column=target", "dataset.features=[Id]").result["features"]["used"]
    )


def test_what_is_and_is_not_an_identifier():
    random = np.random.default_rng(0)
    table().assign(
        code=[f"{n:x}k" for n in random.permutation(9000)[:300]],
        salary=random.permutation(90_000)[:300],
        comment=[f"the parcel {n} came late again" for n in range(300)],
        same="x",
        nothing=np.nan,
    ).to_csv("t.csv")
    features = quick(None, "dataset.path=t.csv").result["features"]
    assert sorted(features["excluded"].values()) == ["constant", "empty", "identifier", "identifier"]
    assert (features["used"]["salary"], features["used"]["comment"]) == ("numeric", "text")


def test_a_table_with_no_usable_feature_is_refused():
    with pytest.raises(BasefitError, match=r"no usable feature.*x \(constant\)"):
        quick(table()[["y"]].assign(x=1))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["linear", "knn", "random_forest", "lightgbm"])
def test_a_column_whose_values_all_fall_in_val(model):
    frame = table().assign(part=["val"] * 60 + ["train"] * 240)
    rare = frame.assign(
        number=frame.a[:9] ** 2, label=frame.kind[:9], day=pd.Series(["2020-01-02", "2021-01-02"])
    )
    given = (f"model={model}", "splitter=predefined", "splitter.column=part")
    scores = [quick(own, *given).result["scores"]["val"] for own in (rare, frame)]
    assert scores[0] == pytest.approx(scores[1], abs=0.05)


@pytest.mark.parametrize("model", ["linear", "lightgbm"])
@pytest.mark.parametrize("kind", ["weekday", "chinese", "many levels"])
def test_a_signal_is_found_in_any_kind_of_column(kind, model):
    random, rows = np.random.default_rng(0), 1500
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(900, size=rows), "D")
    level, happy = random.integers(300, size=rows), random.random(rows) < 0.5
    filler = ["".join(random.choice(list("这个东西今天送到家里了我们觉得"), 9)) for _ in range(rows)]
    x, y = {
        "weekday": (days, days.day_of_week >= 5),
        "chinese": (np.char.add(filler, np.where(happy, "很好用", "太差劲")), happy),
        "many levels": ([f"town {n}" for n in level], level % 2),
    }[kind]
    run = quick(pd.DataFrame({"x": x, "y": y}), f"model={model}", "splitter=holdout")
    assert run.result["scores"]["val"] > 0.93


@pytest.mark.slow
def test_a_category_of_many_levels_cannot_memorise_noise():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": [f"t{n}" for n in random.integers(900, size=3000)], "y": random.integers(2, size=3000)}
    )
    assert quick(frame, "model=lightgbm").result["scores"]["val"] == pytest.approx(0.5, abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["linear", "lightgbm"])
def test_spam_is_found_from_its_text(real_table, model):
    run = quick(None, f"dataset.path={real_table('sms_spam')}", "target.column=type", f"model={model}")
    assert run.result["scores"]["val"] >= 0.98


def test_segments_are_scored_and_can_have_a_model_each():
    segmented = (
        "target.column=label",
        "dataset.categorical=[T]",
        "dataset.segment=T",
        "splitter.test.size=0",
    )
    result = quick(case("segments"), *segmented, "model.per_segment=true").result
    found = {own["segment"]: own for own in result["segments"]}
    assert [found[name]["mean"] for name in "123"] == pytest.approx([0.02, 0.05, 1.0])
    assert (len(found), found["(other)"]["rows"]) == (4, 96)
    assert result["model_details"]["segment_models"] == ["1", "2", "3"]


@pytest.mark.slow
def test_a_sweep_settles_whether_to_split_by_segment(cli):
    cli("run", "experiment=segments", "evaluation=quick")
    best, other = cli("compare", "--json").json["tables"][0]["runs"]
    assert (best["differs"], other["relation"]) == ({"model.per_segment": True}, "worse")


@pytest.mark.slow
def test_init_writes_a_config_that_runs(cli):
    frame = table().assign(customer_id=range(300), day=pd.date_range("2020", periods=300))
    assert (
        cli(
            "init", saved(frame.rename(columns={"y": "${y}: 是"}), "my data.csv"), "--target", "${y}: 是"
        ).status
        == 0
    )
    assert '# time: "day"' in Path("conf/dataset/my_data.yaml").read_text()
    run = quick(None, "dataset=my_data", "target.column=null")
    assert run.result["features"]["excluded"] == {"customer_id": "id"}
    assert cli("init", "my data.csv", "--target", "a").status == 2
