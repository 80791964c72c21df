#!/usr/bin/env bats
# A forest's choice of its minimum leaf size.

load common

# generate_rows COUNT SEED NOISE: y is a smooth function of x and z, plus uniform noise.
generate_rows() {
    awk -v row_count="$1" -v state="$2" -v noise="$3" '
        function draw() { state = state * 16807 % 2147483647; return state / 2147483647 }
        BEGIN {
            print "x,z,w,y"
            for (draw(); row_count-- > 0;) {
                x = draw(); z = draw()
                print x "," z ",10," x * x + z + noise * draw()
            }
        }'
}

get_leaf_size() {
    dt-train -q -a forest -n 1 "$@" | sed -n 's/^settings .*minleaf=\([0-9]*\).*/\1/p'
}

@test "leaves are large under noise and small without it, unless -l is given" {
    generate_rows 2000 1 3 > noisy.csv
    generate_rows 2000 1 0 > clean.csv
    (($(get_leaf_size noisy.csv) >= 12))
    assert_equal "$(get_leaf_size clean.csv)" 1
    assert_equal "$(get_leaf_size -l 2 noisy.csv)" 2
    assert_equal "$(get_leaf_size -l none noisy.csv)" 0
    assert_equal "$(get_leaf_size -w w noisy.csv)" "$((10 * $(get_leaf_size -x w noisy.csv)))"
}

@test "the selected size comes near the noise level on new rows, where full trees overfit" {
    generate_rows 2000 1 3 > train.csv
    generate_rows 4000 2 3 > test.csv
    # Uniform noise of width 3 has a variance of 0.75.
    assert_near "$(dt-train -q -a forest train.csv | dt-predict test.csv | dt-eval -e mse)" 0.76 0.03
    assert_near "$(dt-train -q -a forest -l 1 train.csv | dt-predict test.csv | dt-eval -e mse)" 0.87 0.06
}

@test "every shard and thread count selects the same size, and -l with it gives the same forest" {
    generate_rows 1000 3 1 > rows.csv
    size=$(get_leaf_size rows.csv)
    ((size > 1))
    assert_equal "$(get_leaf_size -j 3 -n 7 -o first=500 rows.csv)" "$size"
    dt-train -q -a forest -n 5 -j 1 rows.csv > expected
    dt-train -q -a forest -n 5 -l "$size" rows.csv | cmp - expected
}

@test "a table of a few rows gets full trees" {
    assert_equal "$(get_leaf_size "$DATA/weather_nominal.csv")" 1
}
