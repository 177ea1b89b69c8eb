import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import optuna
import pytest
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend

from basefit.tuning.storage import open_storage, quiet_optuna

PATH = Path("study.log")


@pytest.fixture(autouse=True)
def quiet():
    with quiet_optuna():
        yield


def opened():
    with open_storage(str(PATH)) as storage:
        return optuna.create_study(storage=storage, study_name="s", load_if_exists=True)


def add_trials(study, number):
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=number)


def finished():
    """As Optuna's own reader, and so its dashboard, counts them."""
    study = optuna.load_study(study_name="s", storage=JournalStorage(JournalFileBackend(str(PATH))))
    return len(study.get_trials(states=[optuna.trial.TrialState.COMPLETE]))


def test_a_journal_cut_anywhere_keeps_its_whole_trials():
    add_trials(opened(), 2)
    whole = PATH.read_bytes()
    for size in (3, 40, *range(len(whole) // 2, len(whole), 90), len(whole) - 1):
        PATH.write_bytes(whole[:size])
        before = sum(b'"values":[' in line for line in whole[:size].split(b"\n")[:-1])
        add_trials(opened(), 1)
        assert finished() == before + 1


@pytest.mark.parametrize("torn", [b'{"op_code":5,"wor', b'{"op', b'{"op_code":5\n', b"\0\0\0"])
@pytest.mark.parametrize("line", [0, 4])
def test_records_behind_a_torn_one_are_kept(torn, line):
    add_trials(opened(), 3)
    lines = PATH.read_bytes().splitlines(keepends=True)
    PATH.write_bytes(b"".join([*lines[:line], torn, *lines[line:]]))
    add_trials(opened(), 1)
    assert finished() == 4


def test_a_full_disk_stops_no_other_user_of_the_study():
    unlucky, others = opened(), [opened(), opened()]
    add_trials(others[0], 1)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (PATH.stat().st_size + 20, limits[1]))
    try:
        with pytest.raises(OSError):
            unlucky.ask()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with PATH.open("ab") as killed:
        killed.write(b'{"op_code":4,"worker_')
    with ThreadPoolExecutor() as pool:
        list(pool.map(add_trials, others, (3, 3)))
    assert finished() == 7
