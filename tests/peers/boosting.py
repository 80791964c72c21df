"""Compares default boosting in dt, CatBoost, LightGBM and XGBoost: loss and training CPU time."""

import os

import numpy as np

from learners import dt_train
from tables import label, records, run

FOLD_COUNT = 3
MIN_PROBABILITY = 1e-4


def get_cpu_seconds():
    return sum(os.times()[:4])


def make_frame(table, missing_level=None):
    import pandas

    frame = pandas.DataFrame(table.cells[:, :-1]).add_prefix("x")
    for name, level_count in zip(frame.columns, table.levels):
        if level_count:
            codes = frame[name].fillna(-1).astype(int)
            frame[name] = (pandas.Categorical.from_codes(codes, range(level_count))
                           if missing_level is None else codes.replace(-1, missing_level))
    return frame


def fit_estimator(estimator, table, **frame_options):
    """Returns a function from a test table to its estimates or class probabilities."""
    if not table.classes:
        estimator.fit(make_frame(table, **frame_options), table.y)
        return lambda test: estimator.predict(make_frame(test, **frame_options))
    present, labels = np.unique(table.y.astype(int), return_inverse=True)
    estimator.fit(make_frame(table, **frame_options), labels)

    def predict(test):
        probabilities = np.zeros((len(test.y), table.classes))
        probabilities[:, present] = estimator.predict_proba(make_frame(test, **frame_options))
        return probabilities

    return predict


def fit_dt(table, work):
    model = dt_train(table, work, "-a", "boost")

    def predict(test):
        options = ["-p"] if table.classes else []
        rows = records(run("dt-predict", *options, test.write_csv(work / "test.csv"), stdin=model))
        if not table.classes:
            return np.array([float(row["estimated_y"]) for row in rows])
        return np.array([[float(row.get(f"p_{label(level)}", 0)) for level in range(table.classes)]
                         for row in rows])

    return predict


def fit_catboost(table, _work):
    import catboost

    kind = catboost.CatBoostClassifier if table.classes else catboost.CatBoostRegressor
    categorical = [i for i, level_count in enumerate(table.levels[:-1]) if level_count]
    estimator = kind(cat_features=categorical, verbose=False, allow_writing_files=False)
    return fit_estimator(estimator, table, missing_level=max(table.levels))


def fit_lightgbm(table, _work):
    import lightgbm

    kind = lightgbm.LGBMClassifier if table.classes else lightgbm.LGBMRegressor
    return fit_estimator(kind(verbose=-1), table)


def fit_xgboost(table, _work):
    import xgboost

    kind = xgboost.XGBClassifier if table.classes else xgboost.XGBRegressor
    return fit_estimator(kind(enable_categorical=True), table)


LEARNERS = {"dt": fit_dt, "catboost": fit_catboost, "lightgbm": fit_lightgbm,
            "xgboost": fit_xgboost}


def measure_learner(fit, table, work):
    """Returns the RMSE or log loss, pooled over the folds, and the CPU seconds of training."""
    folds = np.arange(len(table.y)) % FOLD_COUNT
    total = seconds = 0
    for fold in range(FOLD_COUNT):
        start = get_cpu_seconds()
        predict = fit(table.take(folds != fold), work)
        seconds += get_cpu_seconds() - start
        test = table.take(folds == fold)
        predictions = predict(test)
        if table.classes:
            probabilities = predictions[np.arange(len(test.y)), test.y.astype(int)]
            total -= np.log(np.maximum(probabilities, MIN_PROBABILITY)).sum()
        else:
            total += ((predictions - test.y) ** 2).sum()
    mean = total / len(table.y)
    return (mean if table.classes else np.sqrt(mean)), seconds


def print_row(title, losses, seconds):
    cells = (f"{loss:12.5g}{time:8.1f}s" for loss, time in zip(losses, seconds))
    print(f"{title:20}" + "".join(cells), flush=True)


def report_boosting(all_tables, work):
    print("\nBoosting at its defaults: RMSE or log loss, and CPU time, with row i in fold i mod 3")
    print(" " * 20 + "".join(f"{name:>21}" for name in LEARNERS))
    results = []
    for table in all_tables:
        results.append([measure_learner(fit, table, work) for fit in LEARNERS.values()])
        print_row(table.name, *zip(*results[-1]))
    losses, seconds = np.array(results).transpose(2, 0, 1)
    ratios = losses / losses[:, [list(LEARNERS).index("catboost")]]
    print_row("geomean / catboost", np.exp(np.log(ratios).mean(axis=0)), seconds.sum(axis=0))
