#!/usr/bin/env bats
# Joined forests are refused if and only if their parts' target distributions differ.

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# train_part INDEX ROW_COUNT AWK_STATEMENTS [OPTION ...]: the statements set y, and may set w.
train_part() {
    awk -v part="$1" -v row_count="$2" 'BEGIN { print "x,w,y"
        for (i = 0; i < row_count; i++) { w = 1; '"$3"'; print i % 9 "," w "," y } }' |
        dt-train -q -a forest -n 4 -d 1 -o first=$((4 * $1)) "${@:4}"
}

# join_parts ROW_COUNT AWK_STATEMENTS [OPTION ...]: summarizes a forest of two parts.
join_parts() {
    { train_part 0 "$@" && train_part 1 "$@"; } | dt-show -e summary
}

assert_refused() {
    run -1 join_parts "$@"
    assert_output --partial 'target distribution differs'
}

@test "a part with one class is refused beyond chance, even if the other class is rare" {
    assert_refused 4000 'y = part && i < 60 ? "rare" : "common"'
    assert_refused 25 'y = part ? "high" : "low"'
}

@test "a part that lacks a rare class by chance is accepted" {
    run -0 join_parts 4000 'y = part && i < 3 ? "rare" : "common"'
    assert_output --partial 'saw only one class'
    run -0 join_parts 4000 'y = part && i < 3 ? "rare" : "common"' -a extra -o balanced
}

@test "balanced weights do not hide a shift in class proportions" {
    assert_refused 500 'y = (i % 10 == 0) == part ? "high" : "low"' -o balanced
}

@test "one large weight neither causes nor hides a shift" {
    for algorithm in forest extra; do
        run -0 join_parts 500 'y = i % 2 ? "a" : "b"; w = i == part ? 1e4 : 1' -a $algorithm -w w
        run -0 join_parts 500 'y = i / 7; w = i == 499 * part ? 1e4 : 1' -a $algorithm -w w
        assert_refused 500 'y = i / 7 + 70 * part; w = i ? 1 : 1e4' -a $algorithm -w w
    done
}

@test "a median that jumps between two values is not a shift" {
    run -0 join_parts 1001 'y = (i + part) % 2 + 0.5' -a extra -c mae -t regress
}

@test "a weighted forest stores unweighted target moments, and they survive a rewrite" {
    train_part 0 2 'y = 2 * i + 0.5; w = 1 + 8 * i' -w w -t regress >model.tree
    run -0 "$UNIT/rewrite" <model.tree
    assert_line 'target-mean 1.5'
    assert_line 'target-variance 1'
}
