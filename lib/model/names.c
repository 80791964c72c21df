#include "model/names.h"

const char *const dt_algorithm_names[] = {
    [DT_CART] = "cart",   [DT_ID3] = "id3",     [DT_C45] = "c45",         [DT_FOREST] = "forest",
    [DT_EXTRA] = "extra", [DT_BOOST] = "boost", [DT_OPTIMAL] = "optimal",
};

const char *const dt_criterion_names[] = {
    [DT_GINI] = "gini",       [DT_ENTROPY] = "entropy",   [DT_RATIO] = "ratio",
    [DT_MSE] = "mse",         [DT_MAE] = "mae",           [DT_POISSON] = "poisson",
    [DT_HUBER] = "huber",     [DT_QUANTILE] = "quantile", [DT_GAMMA] = "gamma",
    [DT_TWEEDIE] = "tweedie",
};

const char *dt_get_algorithm_name(dt_algorithm algorithm)
{
    return dt_algorithm_names[algorithm];
}

const char *dt_get_criterion_name(dt_criterion criterion)
{
    return criterion == DT_CRITERION_AUTO ? "auto" : dt_criterion_names[criterion];
}

const char *dt_get_impurity_name(dt_algorithm algorithm, dt_criterion criterion)
{
    /* A boosted node holds the variance of its gradients, which is the loss only under mse. */
    if (criterion == DT_CRITERION_AUTO || (algorithm == DT_BOOST && criterion > DT_MSE))
        return "impurity";
    return dt_criterion_names[criterion == DT_RATIO ? DT_ENTROPY : criterion];
}

const char *dt_get_task_name(dt_task task)
{
    return task == DT_CLASSIFY ? "classify" : "regress";
}

static int find_name(dt_string_view name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (names[i] && dt_views_equal(name, dt_view_string(names[i])))
            return (int)i;
    return -1;
}

bool dt_parse_algorithm(dt_string_view name, dt_algorithm *algorithm)
{
    const int found = find_name(name, dt_algorithm_names, DT_COUNT(dt_algorithm_names));
    if (found >= 0)
        *algorithm = (dt_algorithm)found;
    return found >= 0;
}

bool dt_parse_criterion(dt_string_view name, dt_criterion *criterion)
{
    const int found = find_name(name, dt_criterion_names, DT_COUNT(dt_criterion_names));
    *criterion = found >= 0 ? (dt_criterion)found : DT_CRITERION_AUTO;
    return dt_views_equal(name, dt_view_string(dt_get_criterion_name(*criterion)));
}
