"""Finished trials and their artifacts in SQLite, where each is stored whole or not at all."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from gesturec_nas.errors import SearchError
from gesturec_nas.trial import Trial

FORMAT_VERSION = 1


class TrialStore:
    """Kept in memory unless a path is given."""

    def __init__(self, path: str | os.PathLike[str] = ":memory:") -> None:
        self._path = path
        with self._explained():
            self._database = sqlite3.connect(path)
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise SearchError(f"{path} has the newer format version {version}: upgrade")
            if version == 0:
                self._database.executescript(
                    "BEGIN; CREATE TABLE trials (number INTEGER PRIMARY KEY, trial TEXT, artifact"
                    f" BLOB); PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
                )

    def add(self, trial: Trial, artifact: bytes) -> None:
        row = trial.number, json.dumps(asdict(trial)), artifact
        with self._explained(), self._database:
            self._database.execute("INSERT INTO trials VALUES (?, ?, ?)", row)

    def clear(self) -> None:
        with self._explained(), self._database:
            self._database.execute("DELETE FROM trials")

    def trials(self) -> list[Trial]:
        with self._explained():
            rows = self._database.execute("SELECT trial FROM trials ORDER BY number").fetchall()
            records = [json.loads(text) for (text,) in rows]
        for record in records:
            record["interim"] = {int(rung): error for rung, error in record["interim"].items()}
        return [Trial(**record) for record in records]

    def artifact(self, number: int) -> bytes:
        with self._explained():
            query = "SELECT artifact FROM trials WHERE number = ?"
            return bytes(self._database.execute(query, (number,)).fetchone()[0])

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, ValueError) as error:
            raise SearchError(
                f"cannot use {self._path}: {error}. Free some space if the disk is full, or "
                "restore the file if it is damaged"
            ) from error
