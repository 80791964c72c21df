"""Each learner's out-of-fold predictions, fold after fold. `work` is a scratch directory."""

import re
from pathlib import Path

from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tables import FOLDS, records, run

J48 = "weka.classifiers.trees.J48"
FIT_R = Path(__file__).with_name("fit.R")


def value(text):
    return float(text.lstrip("v"))


def dt_train(table, work, *options):
    task = "classify" if table.classes else "regress"
    return run("dt-train", "-X", "-t", task, *options, table.write_csv(work / "train.csv"))


def dt_predict(model, table, work):
    column = "predicted_y" if table.classes else "estimated_y"
    answers = run("dt-predict", table.write_csv(work / "test.csv"), stdin=model)
    return [value(row[column]) for row in records(answers)]


def dt(table, work):
    return [answer for train, test in table.folds()
            for answer in dt_predict(dt_train(train, work, "-P", "cv"), test, work)]


def sklearn(table, _work):
    tree = (DecisionTreeClassifier if table.classes else DecisionTreeRegressor)(random_state=0)
    return [answer for train, test in table.folds()
            for answer in tree.fit(train.indicators(), train.y).predict(test.indicators())]


def j48(table, work):
    answers = []
    for train, test in table.folds():
        text = run("java", J48, "-t", train.write_arff(work / "train.arff"),
                   "-T", test.write_arff(work / "test.arff"), "-p", 0)
        answers += [int(n) - 1 for n in re.findall(r"^ *\d+ +\d+:\S+ +(\d+):", text, re.M)]
    return answers


def in_r(learner, table, work):
    text = run("Rscript", FIT_R, learner, table.write_csv(work / "all.csv"), FOLDS)
    return [value(line) for line in text.split()]


def rpart(table, work):
    # It tries every subset of a column's levels, unless there are only two classes.
    if table.classes > 2 and max(table.levels[:-1]) > 20:
        raise RuntimeError("rpart would take too long")
    return in_r("rpart", table, work)


def c50(table, work):
    return in_r("c50", table, work)
