"""Compares dt with J48, scikit-learn, rpart, C5.0 and three boosters on CSV files.
`make peers` runs it.

A file has a header, and its target comes last. The exit status is 1 if dt and a peer differ with
no known reason. Scores are only reported.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

import boosting
import checks
import learners
import tables

CHECKS = {"j48": checks.j48, "sklearn": checks.sklearn, "rpart": checks.rpart,
          "metrics": checks.metrics}
FOR_NUMBERS = [learners.dt, learners.sklearn, learners.rpart]
FOR_CLASSES = FOR_NUMBERS + [learners.j48, learners.c50]


def read_recorded(path):
    recorded = defaultdict(dict)
    for row in tables.records(path.read_text()) if path else []:
        recorded[row["data"]][row["learner"]] = float(row["score"])
    return recorded


def report(table, finding):
    """Returns whether all is well."""
    verdict = "same" if finding.agrees else "differs" if finding.excuse else "DIFFERS"
    reason = "" if finding.agrees else finding.excuse
    print(f"{table.name:20} {finding.subject:34} {verdict:8}{finding.detail} {reason}".rstrip(), flush=True)
    return finding.agrees or bool(finding.excuse)


def score(learner, table, work):
    actual = np.concatenate([test.y for _, test in table.folds()])
    try:
        return (accuracy_score if table.classes else r2_score)(actual, learner(table, work))
    except RuntimeError as failure:
        if learner is learners.dt:
            raise
        print(f"{table.name}: {failure}", file=sys.stderr)
        return np.nan


def report_scores(title, all_learners, all_tables, work):
    def line(name, numbers):
        print(f"{name:20}" + "".join(f"{number:9.4f}" for number in numbers), flush=True)

    if not all_tables:
        return
    print(f"\nOut-of-fold {title}, with row i in fold i mod 5; dt is dt-train -P cv")
    print(" " * 20 + "".join(f"{learner.__name__:>9}" for learner in all_learners))
    rows = []
    for table in all_tables:
        rows.append([score(learner, table, work) for learner in all_learners])
        line(table.name, rows[-1])
    ran = ~np.isnan(rows).all(axis=0)  # a peer that is not installed has no mean
    complete = [row for row in rows if not np.isnan(row)[ran].any()]
    if complete:
        line(f"mean of {len(complete)}", np.mean(complete, axis=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="append", choices=[*CHECKS, "scores", "boosting"])
    parser.add_argument("--recorded", type=Path,
                        help="CSV of data,learner,score with j48_whole_leaves and j48_whole_correct")
    parser.add_argument("files", nargs="+")
    options = parser.parse_args()
    wanted = options.check or [*CHECKS, "scores", "boosting"]
    recorded = read_recorded(options.recorded)
    all_tables = [tables.read(path) for path in options.files]
    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        verdicts = [report(table, finding) for name in wanted if name in CHECKS
                    for table in all_tables for finding in CHECKS[name](table, work, recorded[table.name])]
        if "scores" in wanted:
            report_scores("accuracy", FOR_CLASSES, [t for t in all_tables if t.classes], work)
            report_scores("R^2", FOR_NUMBERS, [t for t in all_tables if not t.classes], work)
        if "boosting" in wanted:
            boosting.report_boosting(all_tables, work)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
