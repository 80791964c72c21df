#!/usr/bin/env bats

load common

print_root_column() {
    dt-show -e nodes | awk -F, -v column="$1" 'NR > 1 && $4 == 0 { print $column }'
}

@test "each tree of a forest has its own bootstrap sample of the size of the table" {
    dt-train -a forest -n 20 "$DATA/wine.csv" >model
    assert_equal "$(print_root_column 7 <model | sort -u)" 178
    assert [ "$(print_root_column 8 <model | sort -u | wc -l)" -gt 10 ]
}

@test "extra trees all see every row, and draw their thresholds" {
    dt-train -a extra -n 20 -f petal_length "$DATA/iris.csv" >model
    assert_equal "$(print_root_column 8 <model | sort -u | wc -l)" 1
    assert_equal "$(print_root_column 6 <model | awk '$1 >= 1 && $1 < 6.9' | sort -u | wc -l)" 20
    assert_equal "$(dt-train -a extra "$DATA/penguins.csv" | dt-predict "$DATA/penguins.csv" |
        dt-eval -e accuracy)" 1
}

@test "one extra tree fits every row of a large table with missing values, ties and rare values" {
    awk 'BEGIN { srand(3); print "sparse,tied,rare,fine,class,number"
        for (i = 0; i < 6000; i++)
            print (rand() < 0.5 ? "" : rand()) "," (rand() < 0.7 ? 0 : rand()) "," (rand() < 0.002) "," \
                i * 7919 % 6007 "," (rand() < 0.5 ? "x" : "y") "," int(rand() * 50) }' >data.csv
    dt-train -a extra -n 1 -f 1-4 -y class data.csv >model
    assert_equal "$(dt-predict -m model data.csv | dt-eval -e accuracy)" 1
    dt-train -a extra -n 1 -f 1-4 -y number data.csv >model
    assert_equal "$(dt-predict -m model data.csv | dt-eval -e mse)" 0
}

@test "mtry decides how many features a node sees" {
    assert_equal "$(dt-train -a forest -o mtry=1 "$DATA/iris.csv" | print_root_column 5 | sort -u | wc -l)" 4
    assert_equal "$(dt-train -a forest -o mtry=4 "$DATA/iris.csv" | print_root_column 5 | sort -u | xargs)" \
        "petal_length petal_width"
}

# generate_overlap ROWS: the classes alternate over the middle fifth of x.
generate_overlap() {
    seq "$1" | awk -v n="$1" 'BEGIN { print "x,y" }
        { print $1 "," ($1 <= 0.4 * n || ($1 <= 0.6 * n && $1 % 2 == 0) ? "a" : "b") }'
}

# The best threshold, which mingain keeps, lies between two classes: from 40.5 to 60.5, unless the
# bootstrap has missed the rows there. A sampled one varies more.
@test "a forest samples near-best thresholds, symmetrically about the middle of an overlap" {
    generate_overlap 100 >rows.csv
    dt-train -X -a forest -l 1 -n 400 -d 1 rows.csv | print_root_column 6 >drawn
    dt-train -X -a forest -l 1 -n 400 -d 1 -o mingain=1e-9 rows.csv | print_root_column 6 >best
    assert_near "$(awk '{ sum += $1 } END { print sum / NR }' drawn)" 50.5 1.5
    (($(awk '$1 < 38 || $1 > 63' drawn | wc -l) > 2 * $(awk '$1 < 38 || $1 > 63' best | wc -l)))
    (($(awk '$1 < 25 || $1 > 76' drawn | wc -l) == 0))
}

@test "a forest keeps the best threshold if the classes are separable" {
    seq 100 | awk 'BEGIN { print "x,y" } { print $1 "," ($1 <= 30 ? "a" : "b") }' >clean.csv
    assert_equal "$(dt-train -X -a forest clean.csv | dt-show -e summary | grep leaves)" leaves,200
}

# Prints the depth and the weight of each leaf that holds several classes.
list_impure_leaves() {
    dt-show -e nodes | awk -F, 'NR > 1 && $5 == "" && $8 > 0 { print $4, $7 }'
}

@test "-l 1 grows full trees, also on random labels" {
    awk 'BEGIN { srand(1); print "a,b,y"
        for (i = 0; i < 600; i++) print i * 7 % 601 "," i * 253 % 601 "," (rand() < 0.5 ? "x" : "y") }' >noise.csv
    assert_equal "$(dt-train -X -a forest -l 1 -n 20 noise.csv | list_impure_leaves)" ""
}

@test "a forest learns the parity of three bits from a small table" {
    awk 'BEGIN { print "a,b,c,y"
        for (i = 0; i < 32; i++) print i % 2 "," int(i / 2) % 2 "," int(i / 4) % 2 "," (i + int(i / 2) + int(i / 4)) % 2 }' >parity.csv
    assert_equal "$(dt-train -X -a forest parity.csv | list_impure_leaves)" ""
}

@test "a forest learns the parity of six bits" {
    awk 'BEGIN { print "a,b,c,d,e,f,y"
        for (i = 0; i < 192; i++) {
            ones = 0
            for (bit = 1; bit < 64; bit *= 2) {
                printf "%d,", int(i / bit) % 2
                ones += int(i / bit) % 2
            }
            print ones % 2
        } }' >parity.csv
    assert_equal "$(dt-train -X -a forest parity.csv | dt-predict parity.csv | dt-eval -e accuracy)" 1
    assert_equal "$(dt-train -X -a forest parity.csv | list_impure_leaves)" ""
}

@test "the seed, and only the seed, changes a forest" {
    dt-train -a forest -n 5 -s 1 "$DATA/vote.csv" | dt-show -e nodes >one
    dt-train -a forest -n 5 -s 1 "$DATA/vote.csv" | dt-show -e nodes | cmp - one
    run -1 cmp one <(dt-train -a forest -n 5 -s 2 "$DATA/vote.csv" | dt-show -e nodes)
}

get_oob_score() {
    dt-train -a forest "$@" | sed -n 's/^end out-of-bag=\([^ ]*\).*/\1/p'
}

@test "the out-of-bag score is near chance on noise, and near the true R^2 on a signal" {
    awk 'BEGIN { srand(2); print "a,b,noise,signal"
        for (i = 0; i < 1500; i++) {
            a = rand()
            print a "," rand() "," (rand() < 0.5 ? "x" : "y") "," a + rand() / 2
        } }' >data.csv
    assert_near "$(get_oob_score -y noise -x signal data.csv)" 0.5 0.05
    # The variance of a is four fifths of the signal's.
    assert_near "$(get_oob_score -x noise -l 20 data.csv)" 0.8 0.04
}
