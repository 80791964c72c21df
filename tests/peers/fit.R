# fit.R LEARNER ALL.csv FOLDS prints the out-of-fold predictions of rpart or c50, fold by fold.
# fit.R splits ALL.csv DEPTH prints each row's leaf in an unpruned rpart tree of that depth.
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[2], stringsAsFactors = TRUE)
count <- as.integer(arguments[3])
kind <- if (is.factor(rows$y)) "class" else "vector"
set.seed(0)

grow <- function(train, ...) rpart::rpart(y ~ ., train, minsplit = 2, minbucket = 1, ...)

learners <- list(
    rpart = function(train) {
        tree <- grow(train, cp = 0)
        rpart::prune(tree, cp = tree$cptable[which.min(tree$cptable[, "xerror"]), "CP"])
    },
    c50 = function(train) C50::C5.0(y ~ ., train)
)

answer <- function(model, test) {
    answers <- predict(model, test, type = kind)
    writeLines(if (is.factor(answers)) as.character(answers) else sprintf("%.17g", answers))
}

if (arguments[1] == "splits") {
    writeLines(as.character(grow(rows, cp = -1, xval = 0, maxdepth = count)$where))
} else {
    fold <- (seq_len(nrow(rows)) - 1) %% count
    for (k in seq_len(count) - 1) answer(learners[[arguments[1]]](rows[fold != k, ]), rows[fold == k, ])
}
