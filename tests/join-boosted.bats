#!/usr/bin/env bats
# Boosted models that are joined by cat(1).

load common

train_boosted() {
    dt-train -q -a boost -n 20 "$@"
}

# select_rows REMAINDER FILE: the header, and every second row.
select_rows() {
    awk -v remainder="$1" 'NR == 1 || NR % 2 == remainder' "$2"
}

# assert_averaged AWK-EXPRESSION: of the columns of three pasted predictions, is 0 in every row.
assert_averaged() {
    paste -d, even.csv odd.csv joined.csv |
        awk -F, "NR > 1 { n++; if (($1) ^ 2 > 1e-18) bad++ } END { exit bad || n < 100 }"
}

# predict_halves FILE TRAIN-OPTIONS PREDICT-OPTION
predict_halves() {
    read -ra words <<<"$2"
    select_rows 0 "$1" | train_boosted "${words[@]}" >even.tree
    select_rows 1 "$1" | train_boosted "${words[@]}" -d 2 >odd.tree
    cat even.tree odd.tree >joined.tree
    for name in even odd joined; do
        dt-predict "$3" -m $name.tree "$1" >$name.csv
    done
    cat odd.tree even.tree | dt-predict "$3" "$1" | cmp - joined.csv
}

@test "joined regression models predict the mean of their predictions, in any order" {
    predict_halves "$DATA/iris.csv" '-y petal_width' -q
    # shellcheck disable=SC2016
    assert_averaged '($2 + $4) / 2 - $6'
}

@test "joined classifiers average their logits" {
    predict_halves "$DATA/iris.csv" '-y species' -p
    # shellcheck disable=SC2016
    assert_averaged '(log($3 / $5) + log($8 / $10)) / 2 - log($13 / $15)'
}

@test "GNU parallel trains one boosted model on blocks, of which one has a rare class" {
    awk 'BEGIN {
        srand(1); print "x,z,y"
        for (i = 0; i < 1500; i++) { x = rand(); print x "," rand() "," (i == 7 ? "rare" : x < 0.5 ? "low" : "high") }
    }' >rows.csv
    parallel --will-cite --pipepart -a rows.csv --block 12k --header : \
        dt-train -q -a boost -n 30 -t classify >blocks.tree
    assert_equal "$(grep -c '^dt-tree' blocks.tree)" 3
    dt-predict -q -m blocks.tree rows.csv | awk -F, 'NR > 1 { right += $1 == $2 } END { exit right < 1470 }'
}

@test "boosted parts of a sorted file are refused, also with weights" {
    for options in '-y species' '-y species -o balanced' '-y petal_width'; do
        read -ra words <<<"$options"
        head -n 91 "$DATA/iris.csv" | train_boosted "${words[@]}" >parts.tree
        sed 2,91d "$DATA/iris.csv" | train_boosted "${words[@]}" >>parts.tree
        run -1 dt-show -e summary parts.tree
        assert_output --partial 'its target distribution differs'
    done
}
