"""A run keeps the libraries' noise to its log, and leaves the calling program's warnings alone."""

import warnings
from pathlib import Path
from threading import Thread

import pytest
from support import quick, table

from basefit.errors import BasefitError
from basefit.evaluation.parallel import run_all
from basefit.evaluation.quiet import quiet

OWN_CODE = """
import warnings
from sklearn.linear_model import Ridge

class Loud(Ridge):
    def fit(self, X, y):
        warnings.warn("from my estimator", stacklevel=2)
        return super().fit(X, y)

def error(y_true, y_pred):
    warnings.warn("from my metric")
    return abs(y_true - y_pred).mean()
"""
LOUD = ("model=custom", "model.estimator=loud_code.Loud")


@pytest.mark.parametrize("workers", [1, 2])
def test_the_users_own_code_is_heard(workers):
    Path("loud_code.py").write_text(OWN_CODE)
    with pytest.warns(UserWarning) as heard:
        quick(table("regression"), *LOUD, "evaluation.metric=loud_code.error", f"workers={workers}")
    assert {str(warning.message) for warning in heard} == {"from my estimator", "from my metric"}


@pytest.mark.filterwarnings("error:from my estimator")
def test_the_programs_filters_apply_to_its_own_code():
    Path("loud_code.py").write_text(OWN_CODE)
    with pytest.raises(BasefitError, match="from my estimator"):
        quick(table("regression"), *LOUD)


@pytest.mark.slow
@pytest.mark.parametrize(("workers", "action"), [(1, "error"), (2, "always")])
def test_a_librarys_noise_goes_to_the_log_alone(workers, action):
    quick(table())  # the imports, which may add filters of their own
    with warnings.catch_warnings(record=True, action=action) as heard:
        before = list(warnings.filters), warnings.showwarning
        run = quick(table(), "model.params.max_iter=1", f"workers={workers}")
        assert (warnings.filters, warnings.showwarning) == before
    assert not heard
    assert "ConvergenceWarning" in (run.path / "run.log").read_text()


def test_another_thread_keeps_its_warnings_and_the_filters_that_it_adds():
    def elsewhere():
        warnings.filterwarnings("ignore", "unwanted")
        warnings.warn("unwanted", stacklevel=1)
        warnings.warn("wanted", stacklevel=1)

    def fit():
        # Both are started by the standard library, so only the thread tells the second from noise.
        for thread in (Thread(target=elsewhere), Thread(target=warnings.warn, args=("a library's",))):
            thread.start()
            thread.join()

    with pytest.warns(UserWarning) as heard:
        with quiet(pytest.fail):
            run_all([fit], 1, lambda done: None)
        warnings.warn("unwanted", stacklevel=1)
    assert [str(warning.message) for warning in heard] == ["wanted", "a library's"]
