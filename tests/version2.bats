#!/usr/bin/env bats

# version2/ holds a model for each addition of format version 2, and beside each its predictions for
# rows.csv, or for its own NAME.rows. Users have such files, so these must never be regenerated.

load common

MODELS=$ROOT/tests/version2

@test "models of version 2 predict the recorded values" {
    for model in "$MODELS"/*.tree; do
        echo "$model"
        predict_fixture "$model" | cmp - "${model%.tree}.csv"
    done
}

@test "models of version 2 are rewritten unchanged" {
    for model in "$MODELS"/*.tree; do
        "$UNIT/rewrite" <"$model" >rewritten.tree
        cmp rewritten.tree "$model"
    done
}

@test "each of them is refused if it declares version 1" {
    for model in "$MODELS"/*.tree; do
        run -1 dt-show -e summary < <(sed '1s/2/1/' "$model")
        assert_output --partial 'needs format version 2'
    done
}

@test "a model that needs nothing of version 2 is written as version 1" {
    sed '/^loss/,/^cv-loss/d' "$MODELS/results.tree" | "$UNIT/rewrite" >rewritten.tree
    assert_equal "$(head -n 1 rewritten.tree)" 'dt-tree 1'
}

@test "results appear in the summary, and pruning and joining remove them" {
    run -0 dt-show -e summary "$MODELS/results.tree"
    assert_output --partial $'loss,0.5\nlower_bound,0.25\nproven,no\ncv_loss,1.5'
    run -0 dt-prune -d 0 <"$MODELS/results.tree"
    refute_output --partial loss
    run -0 dt-show -e summary < <(sed 's/^tree 0/tree 1/' "$MODELS/results.tree" | cat - "$MODELS/results.tree")
    refute_output --partial loss
}

@test "optional lines must be in order and have valid values" {
    run -1 dt-show < <(sed 's/^proven no/proven maybe/' "$MODELS/results.tree")
    assert_output --partial "stdin:12: the 'proven' line has an unknown value"
    run -1 dt-show < <(sed '/^loss/p' "$MODELS/results.tree")
    assert_output --partial "stdin:11: expected a 'tree' line"
    run -1 dt-show < <(sed '/^loss/i transform exp' "$MODELS/results.tree")
    assert_output --partial 'only a boosted regression model'
}
