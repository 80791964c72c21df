"""Makes the weighted tables in this directory, and records scikit-learn's results for them.

NAME.csv is an input of dt-eval. Each line of NAME.metrics is: value, dt-eval's options.
NAME.REPORT is the output of -e REPORT, and NAME.REPORT-w that with weights.
"""

import csv
import warnings
from pathlib import Path

import numpy as np
from scipy.special import huber
from sklearn import calibration, metrics

ROW_COUNT = 80


def write_rows(name, rows):
    with open(Path(__file__).with_name(name), "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_metrics(name, compute, weights):
    write_rows(f"{name}.metrics", [
        (value, f"-e {metric}{flag}")
        for flag, w in (("", None), (" -w w", weights)) for metric, value in compute(w)])


def list_cutoffs(is_positive, p, w):
    for threshold in [np.inf, *np.unique(p)[::-1]]:
        tn, fp, fn, tp = metrics.confusion_matrix(
            is_positive, p >= threshold, sample_weight=w).ravel()
        lift = tp / (tp + fp) / np.average(is_positive, weights=w) if tp + fp else ""
        yield threshold, tp, fp, fn, tn, fp + fn, lift


def list_precisions(is_positive, p, w):
    precision, recall, thresholds = metrics.precision_recall_curve(is_positive, p, sample_weight=w)
    return zip([np.inf, *thresholds[::-1]], precision[::-1], recall[::-1])


def list_rates(is_positive, p, w):
    fpr, tpr, thresholds = metrics.roc_curve(
        is_positive, p, sample_weight=w, drop_intermediate=False)
    return zip(thresholds, fpr, tpr)


def list_bins(is_positive, p, w):
    """calibration_curve takes no weights, so rows are repeated: weights are in quarters."""
    repeats = 1 if w is None else (4 * w).astype(int)
    observed, predicted = calibration.calibration_curve(
        is_positive.repeat(repeats), p.repeat(repeats), n_bins=10)
    return zip(predicted, observed)


def record_classes(name, classes, random):
    classes = np.array(classes)
    p = random.multinomial(20, random.dirichlet([0.5] * len(classes), ROW_COUNT)) / 20
    y = np.array([random.choice(classes, p=0.7 * row + 0.3 / len(classes)) for row in p])
    predicted = classes[p.argmax(axis=1)]
    weights = random.integers(1, 12, ROW_COUNT) / 4
    header = ["w", "y", "predicted_y", *(f"p_{label}" for label in classes)]
    write_rows(f"{name}.csv", [header, *zip(weights, y, predicted, *p.T)])
    scored = p[:, 1] if len(classes) == 2 else p
    indicators = y == classes[1] if len(classes) == 2 else y[:, None] == classes

    def compute(w):
        for metric, function in [
            ("accuracy", metrics.accuracy_score), ("kappa", metrics.cohen_kappa_score),
            ("balanced_accuracy", metrics.balanced_accuracy_score),
            ("mcc", metrics.matthews_corrcoef),
        ]:
            yield metric, function(y, predicted, sample_weight=w)
        for metric in "precision", "recall", "f1":
            function = getattr(metrics, f"{metric}_score")
            yield metric, function(y, predicted, average="macro", sample_weight=w)
        yield "weighted_f1", metrics.f1_score(y, predicted, average="weighted", sample_weight=w)
        yield "auc", metrics.roc_auc_score(y, scored, multi_class="ovr", sample_weight=w)
        yield "logloss", metrics.log_loss(y, p, sample_weight=w)
        yield "brier", metrics.brier_score_loss(y, p, sample_weight=w, pos_label=classes[1])
        yield "average_precision", metrics.average_precision_score(
            indicators, scored, sample_weight=w)
        yield f"average_precision:{classes[0]}", metrics.average_precision_score(
            y == classes[0], p[:, 0], sample_weight=w)

    write_metrics(name, compute, weights)
    reports = {"pr": list_precisions, "roc": list_rates, "cutoffs": list_cutoffs,
               "calibration": list_bins} if len(classes) == 2 else {}
    for report, function in reports.items():
        for suffix, w in ("", None), ("-w", weights):
            write_rows(f"{name}.{report}{suffix}", function(y == classes[1], p[:, 1], w))


def record_numbers(name, random):
    y = random.gamma(2, 3, ROW_COUNT).round(2) + 0.25
    estimated = (y * random.lognormal(0, 0.4, ROW_COUNT)).round(2)
    lower, upper = (0.7 * estimated).round(2), (1.5 * estimated).round(2)
    weights = random.exponential(1, ROW_COUNT).round(4)
    header = ["w", "y", "estimated_y", "lower_y", "upper_y"]
    write_rows(f"{name}.csv", [header, *zip(weights, y, estimated, lower, upper)])

    def compute(w):
        for metric, function, options in [
            ("mse", metrics.mean_squared_error, {}), ("mae", metrics.mean_absolute_error, {}),
            ("r2", metrics.r2_score, {}), ("mape", metrics.mean_absolute_percentage_error, {}),
            ("pinball", metrics.mean_pinball_loss, {}),
            ("quantile -o quantile=0.9", metrics.mean_pinball_loss, {"alpha": 0.9}),
            ("poisson", metrics.mean_poisson_deviance, {}),
            ("gamma", metrics.mean_gamma_deviance, {}),
            ("tweedie", metrics.mean_tweedie_deviance, {"power": 1.5}),
            ("tweedie -o power=1.2", metrics.mean_tweedie_deviance, {"power": 1.2}),
        ]:
            yield metric, function(y, estimated, sample_weight=w, **options)
        yield "huber -o delta=2", np.average(huber(2, y - estimated), weights=w)
        yield "coverage", np.average((lower <= y) & (y <= upper), weights=w)
        yield "width", np.average(upper - lower, weights=w)

    write_metrics(name, compute, weights)


def main():
    warnings.simplefilter("ignore")
    random = np.random.default_rng(1)
    record_classes("weighted-binary", ["no", "yes"], random)
    record_classes("weighted-three", ["ash", "elm", "oak"], random)
    record_numbers("weighted-numbers", random)


main()
