"""A CSV file as every peer can read it, and the running of programs."""

import csv
import io
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

MISSING = {"", "?", "na", "n/a", "nan", "null"}
FOLDS = 5


def run(*command, stdin=None):
    done = subprocess.run([str(word) for word in command], input=stdin, text=True,
                          capture_output=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


@dataclass(frozen=True)
class Table:
    """Numbers, or indexes into a column's levels; NaN is missing. The target comes last."""

    name: str
    cells: np.ndarray
    levels: list  # for each column, how many it has; 0 for numbers

    @property
    def classes(self):
        return self.levels[-1]

    @property
    def y(self):
        return self.cells[:, -1]

    def take(self, rows):
        return replace(self, cells=self.cells[rows])

    def folds(self):
        """Row i is in fold i mod 5."""
        fold = np.arange(len(self.cells)) % FOLDS
        return [(self.take(fold != k), self.take(fold == k)) for k in range(FOLDS)]

    def indicators(self):
        """The features, with a column for each level."""
        columns = []
        for column, levels in zip(self.cells.T[:-1], self.levels):
            columns += [column == level for level in range(levels)] if levels else [column]
        return np.array(columns, dtype=float).T

    def lines(self, missing):
        def cell(value, levels):
            if np.isnan(value):
                return missing
            return label(value) if levels else repr(value)

        return "".join(",".join(map(cell, row, self.levels)) + "\n" for row in self.cells.tolist())

    def write_csv(self, path):
        names = [f"x{i}" for i in range(len(self.levels) - 1)] + ["y"]
        path.write_text(",".join(names) + "\n" + self.lines("NA"))
        return path

    def write_arff(self, path):
        text = "@relation table\n"
        for i, levels in enumerate(self.levels):
            kind = "{" + ",".join(map(label, range(levels))) + "}" if levels else "numeric"
            text += f"@attribute x{i} {kind}\n"
        path.write_text(text + "@data\n" + self.lines("?"))
        return path


def label(level):
    """Harmless in every format, and in the same order as the level that it stands for."""
    return f"v{int(level):06}"


def as_levels(cells):
    index = {level: i for i, level in enumerate(sorted(set(cells) - {None}))}
    return [index.get(cell, np.nan) for cell in cells], len(index)


def as_column(cells):
    try:
        return [np.nan if cell is None else float(cell) for cell in cells], 0
    except ValueError:
        return as_levels(cells)


def read(path):
    """Takes a plain CSV file with a header. A target of up to ten values is taken for classes."""
    with open(path, newline="", encoding="utf-8-sig") as file:
        rows = [[None if cell.strip().lower() in MISSING else cell.strip() for cell in row]
                for row in list(csv.reader(file))[1:] if row]
    *features, target = zip(*(row for row in rows if row[-1] is not None))
    columns = [as_column(cells) for cells in features]
    columns.append(as_levels(target) if len(set(target)) <= 10 else as_column(target))
    values, levels = zip(*columns)
    return Table(Path(path).stem, np.array(values, dtype=float).T, list(levels))
