"""What is asked of `predictions`, and the names of the columns that it adds."""

import numpy as np
import pytest
from support import quick, saved, table

from basefit.errors import BasefitError


@pytest.mark.parametrize(
    ("name", "task", "wishes", "added"),
    [
        ("lower", "regression", {"interval": 0.9}, ["lower_y", "upper_y"]),
        ("effect_1", "regression", {"reasons": 1}, ["reason_1_y", "effect_1_y"]),
        ("proba_1", "binary", {"proba": True}, ["proba_y_0", "proba_y_1"]),
    ],
)
def test_an_id_keeps_its_name_and_its_values(name, task, wishes, added):
    frame = table(task).assign(**{name: [f"c{n}" for n in range(300)]})
    made = quick(frame, f"dataset.id={name}").predictions(frame[:3], **wishes)
    assert list(made) == [name, "y", *added] and list(made[name]) == ["c0", "c1", "c2"]


def test_wishes_of_another_type_are_refused():
    run = quick(frame := table("regression"))
    for key, values in {"reasons": (True, 1.5, "2", None), "interval": ("0.9", True, [0.9])}.items():
        for value in values:
            with pytest.raises(BasefitError, match=f"such as {key}="):
                run.predictions(frame[:3], **{key: value})
    assert run.predictions(frame[:3], interval=np.float32(0.5), reasons=np.int64(1)).shape == (3, 5)


def test_a_file_of_such_predictions_can_be_written_again(cli):
    frame = table("regression").assign(lower=range(300))
    run = quick(frame, "dataset.id=lower")
    for _ in range(2):
        assert cli("predict", run.path, saved(frame), "-o", "out.csv", "--interval", "0.9").status == 0


def test_a_forecast_does_not_write_over_a_column_named_step():
    frame = table("regression")[["y"]].assign(step=range(300))
    run = quick(frame, "target=forecast", "dataset.time=step", "splitter=time_series")
    assert run.predictions(frame)[["step", "step_y"]].to_numpy().tolist() == [[300, 1]]
