"""Where studies are kept: a journal file, or a database."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import optuna
from optuna.storages import BaseStorage, JournalStorage, RDBStorage

from basefit.errors import BasefitError
from basefit.tuning.journal import SelfRepairingJournal, starts_as_journal

MAX_OPEN_ATTEMPTS = 3
# Not SQLite, which locks its whole file, so that processes that share a study fail.
EXAMPLE = "postgresql://user@host/studies"


@contextmanager
def quiet_optuna() -> Iterator[None]:
    """Optuna logs each trial; the level that a host program chose is put back."""
    logger = optuna.logging.get_logger("optuna")
    level = logger.level
    logger.setLevel(optuna.logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def is_url(location: str) -> bool:
    return "://" in location


def shareable(location: str) -> str | None:
    """The location, unless it may hold a password."""
    parts = urlsplit(location) if is_url(location) else None
    return None if parts and ("@" in location or parts.query) else location


def check_storage(location: str) -> None:
    """Refuses what cannot hold a study, and creates nothing."""
    if is_url(location):
        from sqlalchemy.engine import make_url
        from sqlalchemy.exc import SQLAlchemyError

        try:
            make_url(location).get_dialect().import_dbapi()
        except (SQLAlchemyError, ValueError):
            raise BasefitError(f"tuning.storage is not a known database URL. Try {EXAMPLE}") from None
        except ImportError as error:
            package = "'basefit[postgres]'" if error.name == "psycopg" else error.name
            raise BasefitError(
                f"tuning.storage needs a database driver. Run: pip install {package}"
            ) from None
        return
    path = Path(location).expanduser()
    if path.is_dir():
        raise BasefitError(
            f"tuning.storage={location} is a folder. Name a file, such as {path / 'study.log'}"
        )
    if path.is_file() and not starts_as_journal(path):
        raise BasefitError(
            f"tuning.storage={location} exists, and is not an Optuna journal. Name a new file, "
            f"or a database by its URL, such as {EXAMPLE}"
        )


@contextmanager
def open_storage(location: str) -> Iterator[BaseStorage]:
    """The Optuna storage at a file path or a database URL."""
    check_storage(location)
    if not is_url(location):
        yield _journal(Path(location).expanduser())
        return
    database = _database(location)
    try:
        yield database
    finally:
        database.remove_session()
        database.engine.dispose()


def _journal(path: Path) -> JournalStorage:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        return JournalStorage(SelfRepairingJournal(path))
    except (ValueError, KeyError) as error:
        raise BasefitError(f"The study {path} is damaged ({error}). Name a new tuning.storage.") from None


def _database(url: str, attempt: int = 1) -> RDBStorage:
    from sqlalchemy.exc import SQLAlchemyError

    try:
        return RDBStorage(url)
    except (SQLAlchemyError, optuna.exceptions.StorageInternalError, RuntimeError, AssertionError) as error:
        # A driver's message may quote the URL.
        cause = str(error).splitlines()[0] if shareable(url) and str(error) else type(error).__name__
    if attempt == MAX_OPEN_ATTEMPTS:
        raise BasefitError(f"The database of tuning.storage cannot be opened ({cause}). Check its URL.")
    # Processes that start together on a new database race to create its tables.
    time.sleep(0.2 * attempt)
    return _database(url, attempt + 1)
