# An experiment: cross-validate a grid of settings, put each metric's mean and standard error over
# the folds in results.csv, and train the setting with the best first metric on all rows: best.tree.
#
#     make -j -f experiment.mk
#     make -j -f experiment.mk DATA=iris.csv DEPTHS='1 2 3' METRICS=logloss,auc
#     make -j -f experiment.mk TARGET=body_mass_g ALGORITHMS='cart boost' METRICS=rmse,r2
#
# Each run is a file of out-of-fold predictions, so a wider grid computes only what is new.

DATA = penguins.csv
# By default the last column.
TARGET =
ALGORITHMS = cart c45 forest
DEPTHS = 2 4 none
LEAF_SIZES = 1 5
METRICS = accuracy,f1

comma = ,
METRIC_LIST = $(subst $(comma), ,$(METRICS))
PROBABILITIES = $(if $(filter auc% average_precision% brier logloss,$(METRIC_LIST)),-p)
LOSSES = brier gamma huber logloss mae mape mse pinball poisson quantile rmse tweedie width
SIGN = $(if $(filter $(LOSSES),$(firstword $(METRIC_LIST))),-1,1)

RUNS_DIR = runs/$(basename $(notdir $(DATA)))$(TARGET:%=-%)$(PROBABILITIES)
RUNS = $(foreach a,$(ALGORITHMS),$(foreach d,$(DEPTHS),$(foreach l,$(LEAF_SIZES),$a_$d_$l)))

# A run's name is ALGORITHM_DEPTH_LEAFSIZE.
options = $(TARGET:%=-y %) $(join -a -d -l,$(subst _, ,$1))

# Of equal scores, the first in the grid wins.
BEST_RUN = $(shell LC_ALL=C awk -F , 'NR > 1 && $$2 != "" && (!run || $(SIGN) * $$2 > best) \
	{ run = $$1; best = $(SIGN) * $$2 } END { print run }' results.csv)
best.tree: results.csv FORCE
	dt-train -q $(call options,$(or $(BEST_RUN),$(error the first metric is undefined))) $(DATA) > $@

# Made every time, as the grid may have changed.
results.csv: $(RUNS:%=$(RUNS_DIR)/%) FORCE
	cd $(RUNS_DIR) && dt-eval -G -g fold -o mean -e $(METRICS) $(RUNS) > "$(CURDIR)/$@"

# One seed gives every run the same folds.
$(RUNS_DIR)/%: $(DATA) | $(RUNS_DIR)
	dt-cv -q -j 1 $(PROBABILITIES) $(call options,$*) $< > $@

$(RUNS_DIR):
	mkdir -p $@

clean:
	rm -rf runs results.csv best.tree

.PHONY: clean FORCE
.DELETE_ON_ERROR:
