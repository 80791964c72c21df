"""Where dt and a peer should give the same answer. Each check yields Findings for one table."""

import re
from dataclasses import dataclass, replace

import numpy as np
from sklearn import metrics as sk
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from learners import FIT_R, J48, dt_predict, dt_train, value
from tables import records, run

SEEDS = range(12)


@dataclass
class Finding:
    subject: str
    agrees: bool
    detail: str = ""
    excuse: str = ""  # a known reason why the two may differ here


def same(ours, theirs):
    return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, rtol=1e-6, atol=1e-9)


def leaves(model):
    return int({row["key"]: row["value"]
                for row in records(run("dt-show", "-e", "summary", stdin=model))}["leaves"])


# ---- C4.5 ----

def has_narrow_gap(table):
    gaps = [np.diff(np.unique(column[~np.isnan(column)])) for column in table.cells.T[:-1]]
    return any((gap <= 1e-5).any() for gap in gaps)


def j48(table, work, recorded):
    if not table.classes:
        return
    model = dt_train(table, work, "-a", "c45")
    ours = leaves(model), int((dt_predict(model, table, work) == table.y).sum())
    text = run("java", J48, "-t", table.write_arff(work / "train.arff"), "-no-cv")
    peers = {"J48": tuple(int(re.search(words + r"\s+(\d+)", text)[1]) for words in
                          ("Number of Leaves +:", "Correctly Classified Instances"))}
    if "j48_whole_leaves" in recorded:
        peers["recorded J48"] = int(recorded["j48_whole_leaves"]), int(recorded["j48_whole_correct"])
    excuse = "J48 never cuts between values within 1e-5" if has_narrow_gap(table) else ""
    for peer, theirs in peers.items():
        yield Finding(f"leaves, right rows: {peer}", ours == theirs, f"{ours} {theirs}", excuse)


# ---- CART ----

def complete_numbers(table, most_rows=2000):
    """What every peer splits in the same way: numeric columns, in single precision, none missing."""
    columns = [i for i, levels in enumerate(table.levels[:-1]) if not levels] + [-1]
    cells = table.cells[:, columns]
    cells = cells[np.isfinite(cells).all(axis=1)][:most_rows].astype(np.float32).astype(float)
    return replace(table, cells=cells, levels=[table.levels[i] for i in columns])


def against_any_seed(subject, ours, fit):
    """scikit-learn breaks ties between columns by its seed, and others by rounding."""
    theirs = [np.asarray(fit(seed)) for seed in SEEDS]
    tied = not all(same(theirs[0], other) for other in theirs)
    return Finding(subject, any(same(ours, other) for other in theirs),
                   excuse="tied splits: scikit-learn's own seeds disagree" if tied else "")


def answers(model, path, prefix):
    rows = records(run("dt-predict", *(["-p"] if prefix == "p_" else []), path, stdin=model))
    return np.array([[float(row[name]) for name in row if name.startswith(prefix)] for row in rows])


def sklearn_case(subject, table, work, options, targets=1, weights=None, **settings):
    """A tree of depth 4 must answer every training row alike. The targets are the last columns."""
    x, y = table.cells[:, :-targets], table.cells[:, -targets:]
    first = x.shape[1]
    options = [*options, "-d", 4, "-l", 5, "-y", f"{first + 1}-{first + targets}"]
    if weights is not None:
        # dt counts -l in weight and scikit-learn in rows, unless it is told a share of the weight.
        table = replace(table, cells=np.column_stack([table.cells, weights]), levels=table.levels + [0])
        options += ["-w", len(table.levels)]
        settings["min_weight_fraction_leaf"] = 4.5 / weights.sum()
    else:
        settings["min_samples_leaf"] = 5
    classes = table.levels[first] > 0
    path = table.write_csv(work / "train.csv")
    model = run("dt-train", "-X", "-t", "classify" if classes else "regress", *options, path)

    def fit(seed):
        kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
        tree = kind(max_depth=4, random_state=seed, **settings).fit(x, y, weights)
        if not classes:
            return tree.predict(x).reshape(len(x), -1)
        return np.hstack(tree.predict_proba(x)) if targets > 1 else tree.predict_proba(x)

    return against_any_seed(subject, answers(model, path, "p_" if classes else "estimated_"), fit)


def with_second_target(table):
    """The last feature becomes a target too: as it is, or as two classes."""
    if not table.classes:
        return table
    cells = table.cells.copy()
    cells[:, -2] = cells[:, -2] > np.median(cells[:, -2])
    return replace(table, cells=cells, levels=table.levels[:-2] + [2, table.classes])


def pruning_path(table, work):
    model = dt_train(table, work, "-d", 5, "-l", 5)
    steps = records(run("dt-prune", "-e", "path", stdin=model))

    def distinct(pairs):
        """scikit-learn lists a step for each link, and dt one for each alpha."""
        pairs = np.array(pairs, dtype=float)
        return pairs[np.append(~np.isclose(pairs[:-1, 0], pairs[1:, 0], 1e-8, 1e-13), True)]

    def fit(seed):
        kind = DecisionTreeClassifier if table.classes else DecisionTreeRegressor
        tree = kind(max_depth=5, min_samples_leaf=5, random_state=seed)
        path = tree.cost_complexity_pruning_path(table.cells[:, :-1], table.y)
        return distinct(list(zip(path.ccp_alphas, path.impurities)))

    return against_any_seed("cost-complexity path",
                            distinct([(step["alpha"], step["impurity"]) for step in steps]), fit)


def sklearn(table, work, _recorded):
    table = complete_numbers(table)
    if len(table.levels) < 3:
        return
    yield pruning_path(table, work)
    criteria = ({"gini": "gini", "entropy": "entropy"} if table.classes else
                {"mse": "squared_error", "mae": "absolute_error", "poisson": "poisson"})
    for ours, theirs in criteria.items():
        if ours != "poisson" or table.y.min() >= 0:
            yield sklearn_case(ours, table, work, ["-c", ours], criterion=theirs)
    weights = np.random.default_rng(0).integers(1, 10, len(table.y)).astype(float)
    yield sklearn_case("weights", table, work, [], weights=weights)
    yield sklearn_case("two targets", with_second_target(table), work, [], targets=2)


def rpart(table, work, _recorded):
    """The two trees of depth 2 must put the rows into the same groups, with categories too."""
    table = table.take(~np.isnan(table.cells).any(axis=1))
    if table.classes > 2 and max(table.levels[:-1]) > 10:
        return
    model = dt_train(table, work, "-d", 2)
    ours = [row["rule"] for row in records(run("dt-predict", "-R", work / "train.csv", stdin=model))]
    theirs = run("Rscript", FIT_R, "splits", work / "train.csv", 2).split()
    groups = len(set(zip(ours, theirs)))
    excuse = "dt puts a price on many levels" if max(table.levels[:-1]) > 32 else ""
    yield Finding("leaves at depth 2: rpart", groups == len(set(ours)) == len(set(theirs)),
                  excuse=excuse)


# ---- dt-eval ----

def class_metrics(rows):
    actual = [row["y"] for row in rows]
    predicted = [row["predicted_y"] for row in rows]
    labels = sorted(set(actual))
    odds = np.array([[float(row["p_" + name]) for name in labels] for row in rows])
    macro = {"average": "macro", "zero_division": 0}
    return {
        "accuracy": sk.accuracy_score(actual, predicted),
        "balanced_accuracy": sk.balanced_accuracy_score(actual, predicted),
        "precision": sk.precision_score(actual, predicted, **macro),
        "recall": sk.recall_score(actual, predicted, **macro),
        "f1": sk.f1_score(actual, predicted, **macro),
        "weighted_f1": sk.f1_score(actual, predicted, average="weighted", zero_division=0),
        "kappa": sk.cohen_kappa_score(actual, predicted),
        "mcc": sk.matthews_corrcoef(actual, predicted),
        "auc": sk.roc_auc_score(actual, odds if len(labels) > 2 else odds[:, 1], multi_class="ovr"),
        "logloss": sk.log_loss(actual, odds),
    }


def number_metrics(rows):
    pair = [[value(row[name]) for row in rows] for name in ("y", "estimated_y")]
    return {"mse": sk.mean_squared_error(*pair), "rmse": sk.root_mean_squared_error(*pair),
            "mae": sk.mean_absolute_error(*pair), "r2": sk.r2_score(*pair)}


def metrics(table, work, _recorded):
    options = ["-t", "classify", "-p"] if table.classes else ["-t", "regress"]
    text = run("dt-cv", "-X", "-K", 3, "-d", 4, *options, table.write_csv(work / "all.csv"))
    expected = (class_metrics if table.classes else number_metrics)(records(text))
    wrong = [name for name, theirs in expected.items()
             if not same(float(run("dt-eval", "-e", name, stdin=text)), theirs)]
    yield Finding(f"{len(expected)} metrics: sklearn.metrics", not wrong, " ".join(wrong))
