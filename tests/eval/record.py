"""Makes the tables in this directory, and records what sklearn.metrics says of them.

NAME.csv is an input of dt-eval, NAME.scores its scores, and NAME.roc its curves.
"""

import csv
import warnings
from pathlib import Path

import numpy as np
from sklearn import metrics

ROWS = 60


def write(name, header, rows):
    with open(Path(__file__).with_name(name), "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def class_scores(actual, predicted, classes, chances):
    yield "n", "", len(actual)
    yield "accuracy", "", metrics.accuracy_score(actual, predicted)
    yield "balanced_accuracy", "", metrics.balanced_accuracy_score(actual, predicted)
    for name in "precision", "recall", "f1":
        score = getattr(metrics, f"{name}_score")
        for label, value in zip(classes, score(actual, predicted, average=None)):
            yield name, label, value
        yield name, "", score(actual, predicted, average="macro")
    yield "weighted_f1", "", metrics.f1_score(actual, predicted, average="weighted")
    yield "kappa", "", metrics.cohen_kappa_score(actual, predicted)
    yield "mcc", "", metrics.matthews_corrcoef(actual, predicted)
    if chances is None:
        return
    for label, column in zip(classes, chances.T):
        yield "auc", label, metrics.roc_auc_score(actual == label, column)
    scored = chances[:, 1] if len(classes) == 2 else chances
    yield "auc", "", metrics.roc_auc_score(actual, scored, multi_class="ovr")
    yield "logloss", "", metrics.log_loss(actual, chances)


def number_scores(actual, estimated):
    yield "n", "", len(actual)
    yield "mse", "", metrics.mean_squared_error(actual, estimated)
    yield "rmse", "", metrics.root_mean_squared_error(actual, estimated)
    yield "mae", "", metrics.mean_absolute_error(actual, estimated)
    yield "r2", "", metrics.r2_score(actual, estimated)


def write_scores(name, scores):
    rows = [(metric, "y", label, value) for metric, label, value in scores]
    write(f"{name}.scores", ["metric", "target", "class", "value"], rows)


def with_probabilities(name, classes, random):
    """In eighths, so that there are ties, zeros and ones."""
    classes = np.array(classes)
    chances = random.multinomial(8, random.dirichlet([0.5] * len(classes), ROWS)) / 8
    actual = np.array([random.choice(classes, p=0.6 * p + 0.4 / len(classes)) for p in chances])
    predicted = classes[chances.argmax(axis=1)]
    header = ["y", "predicted_y", *(f"p_{label}" for label in classes)]
    write(f"{name}.csv", header, zip(actual, predicted, *chances.T))
    write_scores(name, class_scores(actual, predicted, classes, chances))
    points = []
    for label, column in list(zip(classes, chances.T))[len(classes) == 2 :]:
        fpr, tpr, cuts = metrics.roc_curve(actual == label, column, drop_intermediate=False)
        points += [(label, *point) for point in zip(cuts, fpr, tpr)]
    write(f"{name}.roc", ["class", "threshold", "fpr", "tpr"], points)


def lopsided(name, random):
    """One class is never predicted, and another is never actual."""
    actual = random.choice(list("abcd"), ROWS, p=[0.6, 0.2, 0.1, 0.1])
    right = (random.random(ROWS) < 0.5) & (actual != "d")
    predicted = np.where(right, actual, random.choice(list("abce"), ROWS))
    write(f"{name}.csv", ["y", "predicted_y"], zip(actual, predicted))
    write_scores(name, class_scores(actual, predicted, "abcde", None))


def numbers(name, offset, random):
    actual = (offset + random.normal(0, 3, ROWS)).round(3)
    estimated = (actual + random.normal(0, 1, ROWS)).round(3)
    write(f"{name}.csv", ["y", "estimated_y"], zip(actual, estimated))
    write_scores(name, number_scores(actual, estimated))


def main():
    warnings.simplefilter("ignore")
    random = np.random.default_rng(0)
    with_probabilities("binary", ["no", "yes"], random)
    with_probabilities("four", ["ash", "elm", "oak", "yew"], random)
    lopsided("lopsided", random)
    numbers("numbers", 0, random)
    numbers("offset", 1e9, random)


main()
