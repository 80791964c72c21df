#!/usr/bin/env bats
# dt-prune refuses input that would collapse any tree to one leaf.

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "reduced-error pruning fails if no validation label is a class of the model" {
    dt-train "$DATA/iris.csv" >model.tree
    sed '2,$s/$/./' "$DATA/iris.csv" >relabelled.csv
    run -1 dt-prune -P reduced -m model.tree relabelled.csv
    assert_output --partial 'no label in the validation data is a class'
}

@test "pessimistic pruning fails on a saved tree whose weights sum to 1" {
    printf '%s\n' 'dt-tree 1' 'task classify' 'algorithm cart' 'criterion gini' 'rows 100' \
        'columns 2' 'feature 1 x number' 'target 2 y category {a, b}' 'tree 0 nodes=3' \
        'all n=1 gini=0.5 [a:0.5 b:0.5]' 'x <= 1 n=0.5 gini=0 -> a' 'x > 1 n=0.5 gini=0 -> b' \
        'end trees=1' >model.tree
    run -1 dt-prune -P pessimistic model.tree
    assert_output --partial 'train it again'
}
