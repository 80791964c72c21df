#!/usr/bin/env bats
# Weight scaling, empty ID3 branches, limits, permutation importance and target shift.

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# add_weight_column WEIGHT: iris, with a constant first column w.
add_weight_column() {
    awk -v weight="$1" '{ print (NR == 1 ? "w" : weight) "," $0 }' "$DATA/iris.csv"
}

@test "weights with a mean below 1 give the model of weights with a mean of 1" {
    add_weight_column 0.001 >small.csv
    add_weight_column 1 >unit.csv
    for options in '-a c45' '-l 2' '-o minsplit=10' '-P pessimistic' '-P cv' '-o balanced -l 2' \
        '-a forest -n 3 -l 2' '-a boost -n 3 -o l2=1'; do
        read -ra arguments <<<"$options"
        # The out-of-bag score on the last line may differ by rounding.
        assert_equal "$(dt-train -w w "${arguments[@]}" small.csv | sed '$d')" \
            "$(dt-train -w w "${arguments[@]}" unit.csv | sed '$d')"
    done
    assert_equal "$(dt-cv -w w -a c45 small.csv)" "$(dt-cv -w w -a c45 unit.csv)"
    assert_equal "$(dt-split -w w -l 2 small.csv)" "$(dt-split -w w -l 2 unit.csv)"
}

@test "an empty ID3 branch predicts the majority class of its parent" {
    printf '%s\n' a,b,y p,u,yes p,u,yes p,v,no p,v,no p,v,no p,w,yes p,w,yes \
        q,u,other q,v,other q,w,other q,x,other >train.csv
    dt-train -a id3 train.csv >model.tree
    run -0 dt-show -e summary model.tree
    assert_line leaves,5
    assert_equal "$(printf 'a,b\np,x\n' | dt-predict -m model.tree | tail -1)" yes
}

@test "ID3 keeps a branch for missing values beside empty branches" {
    printf '%s\n' a,b,y p,u,yes p,u,yes p,v,no p,,maybe \
        q,u,other q,v,other q,,other q,x,other >train.csv
    assert_equal "$(dt-train -a id3 train.csv | dt-predict train.csv | dt-eval -e accuracy)" 1
}

@test "tree counts and boosting classes above the limits are refused" {
    run -2 dt-train -a forest -n 1000001 "$DATA/iris.csv"
    assert_output --partial 'from 1 to 1000000'
    run -2 dt-train -a forest -o first=1000000001 "$DATA/iris.csv"
    awk 'BEGIN { print "x,y"; for (i = 0; i < 3003; i++) print i % 7 ",c" i % 1001 }' >classes.csv
    run -1 dt-train -a boost classes.csv
    assert_output --partial '1001 classes exceed the limit of 1000'
}

@test "permutation importance detects a feature that changes only the probabilities" {
    awk 'BEGIN { print "x,y"
        for (i = 0; i < 2000; i++) print i % 2 "," (i % 10 == 1 || i % 100 == 0 ? "yes" : "no") }' >data.csv
    dt-train data.csv >model.tree
    # Half of the permuted rows change leaf: the mean of both KL divergences, halved, is 0.113.
    assert_near "$(dt-show -e importance -m model.tree data.csv | tail -1 | cut -d, -f2)" 0.113 0.03
}

@test "node weights are labelled as rows only if they are row counts" {
    add_weight_column 5 | dt-train -w w -d 1 >counted.tree
    run -0 dt-show -T dot counted.tree
    assert_output --partial '150 rows'
    sed 's/ rows=[0-9,]*//' counted.tree >weighted.tree
    run -0 dt-show -T dot weighted.tree
    assert_output --partial 'weight 750'
    refute_output --partial ' rows'
    run -0 dt-show -T dot < <(dt-train -d 1 "$DATA/iris.csv")
    assert_output --partial '150 rows'
}
