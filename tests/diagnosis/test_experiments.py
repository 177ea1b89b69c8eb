import pytest

from basefit.config.compose import Request, plan


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "verdict", "advice"),
    [
        ("parabola", "underfit", "richer_model"),
        ("deep_tree", "overfit", "simpler_model"),
        ("missing_feature", "underfit", "better_features"),
        ("pure_noise", "no_signal", "better_features"),
        ("memoriser", "overfit", "simpler_model"),
    ],
)
def test_an_experiment_shows_what_it_promises(diagnosed, name, verdict, advice):
    found = diagnosed(None, f"experiment={name}", "splitter=kfold")
    assert (found.verdict, found.advice[0]) == (verdict, advice)


def test_the_iris_experiment_sweeps_k_from_1_to_15():
    jobs = plan(Request(("experiment=iris_knn",))).jobs
    assert [job.config.model.params["n_neighbors"] for job in jobs] == list(range(1, 16))
