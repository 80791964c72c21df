#!/usr/bin/env bats
# The compact layout of forests.
# shellcheck disable=SC2016 # sed has its own $

load common

MODEL=$ROOT/tests/version2/compact-numbers.tree

# assert_edit_refused SED-SCRIPT MESSAGE
assert_edit_refused() {
    run -1 dt-show -e summary < <(sed "$1" "$MODEL")
    assert_output --partial "stdin:$2"
}

@test "omitted statistics are derived from the leaves" {
    # The leaves hold 0 and 2, then 4, then 6: a mean of 3 and a variance of 5.
    dt-show -T json "$MODEL" | tr -d ' \n' >model.json
    cat >full.tree <<'TREE'
dt-tree 1
task regress
algorithm forest
criterion mse
rows 4
columns 3
feature 1 x number
feature 2 kind category {a, b, c}
target 3 y number
tree 0 nodes=5
all n=4 mse=5 mean=3
  x <= 2 n=2 mse=1 -> 1
  x > 2 or missing n=2 mse=1 mean=5
    kind in {a, c} n=1 mse=0 -> 4
    kind = b n=1 mse=0 -> 6
end trees=1
TREE
    dt-show -T json full.tree | tr -d ' \n' | cmp - model.json
}

@test "forests are compact and reload exactly, and other models keep the full layout" {
    for options in '-a forest' '-a extra' '-a forest -c entropy -o balanced' \
        '-a forest -y body_mass_g' '-a forest -y body_mass_g -c mae'; do
        read -ra words <<<"$options"
        dt-train -q "${words[@]}" -n 5 "$DATA/penguins.csv" >forest.tree
        grep -qx 'layout compact' forest.tree
        "$UNIT/rewrite" 3 <forest.tree >rewritten.tree
        cmp rewritten.tree forest.tree
        [[ $options == *mae ]] || run -1 grep '^f[0-9].* : ' forest.tree
    done
    dt-train -q "$DATA/penguins.csv" >single.tree
    run -1 grep '^layout' single.tree
}

@test "a damaged compact model is refused, with the line" {
    assert_edit_refused '13s/f1/f3/' '13: expected an integer from 1 to 2'
    assert_edit_refused '13s/ 2 / 2,1 /' '13: a threshold is nan or out of order'
    assert_edit_refused '13s/?2/?3/' '13: expected an integer from 0 to 2'
    assert_edit_refused '15s/{2}/{4}/' '15: expected an integer from 1 to 3'
    assert_edit_refused '15s/{2}/{3}/' '15: the split names a level twice'
    assert_edit_refused '15s/ {2}//' '15: a split on levels needs two branches'
    assert_edit_refused '14s/^2/-2/' '14: the node has a weight below 0'
    assert_edit_refused '16s/^1/0/' '17: tree 0 omits statistics that cannot be derived'
    assert_edit_refused 16d '18: tree 0 lacks some of its nodes'
    assert_edit_refused 17p '18: the node belongs to no tree'
    assert_edit_refused 's/nodes=5/nodes=4000000000/' '17: tree 0 ends after 5 nodes'
    assert_edit_refused '$d' '18: the model is cut off'
    assert_edit_refused 's/forest/cart/' "12: only a forest can have 'layout compact'"
}

@test "a large forest predicts a few rows as it does among many" {
    awk 'BEGIN { srand(1); print "x,z,y"; for (i = 0; i < 30000; i++) print rand() "," rand() "," rand() }' >rows.csv
    dt-train -q -a extra -n 3 -l 1 rows.csv >forest.tree
    dt-predict -j 3 -m forest.tree rows.csv >all.csv
    head -n 21 rows.csv | dt-predict -m forest.tree | cmp - <(head -n 21 all.csv)
    # The line of an error does not depend on which thread parses its tree.
    line=$(($(wc -l <forest.tree) - 5))
    run -1 dt-predict -j 3 -m <(sed "${line}s/^/x/" forest.tree) rows.csv
    assert_output --partial ":$line: expected a number"
}
