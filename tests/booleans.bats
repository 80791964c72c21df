#!/usr/bin/env bats
# true/false, t/f, yes/no, y/n and 1/0 are spellings of one type.

load common

PAIRS=('False True' 'f t' 'no Yes' 'N Y' '0 1')

# write_table FALSE TRUE: y is 10 where the flag is false, and 20.5 where it is true.
write_table() {
    echo flag,y
    for _ in {1..30}; do
        printf '%s,10\n%s,20.5\n' "$1" "$2"
    done
}

# predict_cells CELL...: the predictions of model.tree, on one line.
predict_cells() {
    printf '%s\n' flag "$@" | dt-predict -m model.tree -o noheader | paste -sd ' '
}

@test "a model trained on any spelling reads all the others" {
    for pair in "${PAIRS[@]}"; do
        write_table "${pair% *}" "${pair#* }" | dt-train -q > model.tree
        assert_equal "$(predict_cells FALSE F No n 0 0.0)" '10 10 10 10 10 10'
        assert_equal "$(predict_cells true T yes y 1 1.0)" '20.5 20.5 20.5 20.5 20.5 20.5'
    done
}

@test "every algorithm trained on 1 and 0 reads yes and no" {
    for algorithm in cart id3 c45 forest extra boost; do
        write_table 0 1 | dt-train -q -t classify -a "$algorithm" > model.tree
        assert_equal "$(predict_cells no yes)" '10 20.5'
    done
}

@test "a numeric feature with other thresholds refuses boolean words" {
    write_table 0.1 0.4 | dt-train -q > model.tree
    run -1 dt-predict -m model.tree <<< $'flag\nyes'
    assert_output --partial "'yes' is not a number"
}

@test "letters of two spellings are ordinary levels, and -X matches no other spelling" {
    write_table f y | dt-train -q > model.tree
    run -0 dt-predict -m model.tree <<< $'flag\ntrue'
    assert_output --partial 'a level unseen in training'
    write_table no yes | dt-train -q -X > model.tree
    run -0 dt-predict -m model.tree <<< $'flag\ntrue'
    assert_output --partial 'a level unseen in training'
}

@test "validation data may use another spelling" {
    write_table 0 1 | dt-train -q > model.tree
    write_table no yes > words.csv
    dt-prune -q -P reduced -m model.tree words.csv > pruned.tree
    mv pruned.tree model.tree
    assert_equal "$(predict_cells 0 1)" '10 20.5'
}

@test "monotonic constraints order false before true" {
    for pair in "${PAIRS[@]}"; do
        write_table "${pair% *}" "${pair#* }" > in.csv
        dt-train -q -o increasing=flag in.csv > model.tree
        assert_equal "$(predict_cells false true)" '10 20.5'
        dt-train -q -o decreasing=flag in.csv > model.tree
        assert_equal "$(predict_cells false true)" '15.25 15.25'
    done
}

@test "boosting, cross-validation and dt-split accept a constrained boolean" {
    write_table no Yes > in.csv
    dt-train -q -a boost -o decreasing=flag in.csv > model.tree
    assert_equal "$(predict_cells no)" "$(predict_cells Yes)"
    assert_equal "$(dt-cv -q -o increasing=flag in.csv | dt-eval -q -e mae)" 0
    run -0 dt-split -o increasing=flag in.csv
    assert_output --partial 0.5
    write_table red green > in.csv
    run -2 dt-train -o increasing=flag in.csv
    assert_output --partial "column 'flag' is not a numeric feature"
}
