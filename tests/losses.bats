#!/usr/bin/env bats
# Boosting's regression losses and the offset, against closed forms and values worked by hand.

load common

train_boost() {
    dt-train -q -a boost "$@"
}

# predict_rows HEADER ROW...: the estimates of the model on stdin, to five digits.
predict_rows() {
    cat >query.tree
    printf '%s\n' "$@" | dt-predict -q -o noheader -m query.tree |
        awk -F, '{ printf "%.5g\n", $NF }' | xargs
}

write_groups() {
    printf '%s\n' x,y a,1 a,2 a,3 a,4 a,90 b,110 b,120 b,130 b,140 b,500 >groups.csv
}

# Group a has 6 claims in 4 years, and group b has 10 in 1.
write_claims() {
    printf '%s\n' x,claims,years a,0,0.5 a,1,1.5 a,5,2 b,2,0.25 b,8,0.75 >claims.csv
}

@test "one full step of mae or quantile gives each leaf its quantile" {
    write_groups
    options=(-n 1 -l 1 -o rate=1 groups.csv)
    assert_equal "$(train_boost -c mae "${options[@]}" | predict_rows x a b)" '3 130'
    assert_equal "$(train_boost -c quantile -o quantile=0.7 "${options[@]}" | predict_rows x a b)" '4 140'
    # Exactly two of the five rows lie below any value between the second and the third.
    assert_equal "$(train_boost -c quantile -o quantile=0.4 "${options[@]}" | predict_rows x a b)" '2.5 125'
}

@test "a leaf's quantile is weighted" {
    printf '%s\n' x,w,y a,1,1 a,1,2 a,5,3 b,5,10 b,1,20 b,1,30 >weighted.csv
    assert_equal "$(train_boost -c mae -w w -n 1 -l 1 -o rate=1 weighted.csv | predict_rows x a b)" '3 10'
}

@test "the base score is the quantile that sort finds, with ties" {
    awk 'BEGIN { print "x,y"; for (i = 0; i < 1001; i++) print "a," i * i % 97 }' >ties.csv
    for percent in 1 25 50 77 99; do
        expected=$(tail -n +2 ties.csv | cut -d, -f2 | sort -n | sed -n "$((percent * 10 + 1))p")
        actual=$(train_boost -c quantile -o "quantile=${percent}e-2" -n 1 ties.csv | predict_rows x a)
        assert_equal "$actual" "$expected"
    done
}

@test "huber resists an outlier that moves mse" {
    awk 'BEGIN { print "x,y"; for (i = 0; i < 200; i++) print i % 2 "," i % 2 * 10 + i % 5; print "0,1e6" }' >outlier.csv
    assert_near "$(train_boost -c huber -n 100 outlier.csv | predict_rows x 0)" 2 0.1
    assert_near "$(train_boost -c mse -n 100 outlier.csv | predict_rows x 0)" 9903 5
}

@test "the losses with a log link converge to each group's mean" {
    write_groups
    for criterion in poisson gamma tweedie; do
        assert_equal "$(train_boost -c $criterion -n 200 -l 1 groups.csv | predict_rows x a b)" '20 200'
    done
}

@test "an offset gives each group's maximum likelihood rate, times the exposure" {
    write_claims
    train_boost -c poisson -o offset=years -n 200 -l 1 claims.csv >model.tree
    assert_equal "$(predict_rows x,years a,1 a,10 b,2 b,0 <model.tree)" '1.5 15 20 0'
    # Under gamma, the rate is the mean of target / exposure.
    sed -i 2d claims.csv
    train_boost -c gamma -o offset=years -n 200 -l 1 claims.csv >model.tree
    assert_equal "$(predict_rows x,years a,12 b,3 <model.tree)" '19 28'
}

@test "dt-cv applies the offset" {
    awk 'BEGIN { print "x,years,y"; for (i = 1; i <= 20; i++) print "a," i * i "," 3 * i * i }' >exact.csv
    assert_near "$(dt-cv -q -a boost -c poisson -o offset=years -n 5 exact.csv | dt-eval -e mae)" 0 0.001
}

@test "Shapley values add up to the logarithm of the estimate" {
    write_claims
    train_boost -c poisson -o offset=years -n 20 -l 1 claims.csv | dt-predict -q -S -o noheader claims.csv >shap.csv
    assert_near "$(awk -F, '{ sum += (log($2) - $3 - $4 - $5) ^ 2 } END { print sum + (NR != 5) }' shap.csv)" 0 1e-20
}

@test "the SQL, C and JSON exports apply the link and the offset" {
    write_claims
    train_boost -c poisson -o offset=years -n 200 -l 1 claims.csv >model.tree
    assert_near "$(sqlite3 :memory: "SELECT $(dt-show -T sql model.tree) FROM (SELECT 'b' AS x, 2 AS years)")" 20 1e-3
    dt-show -T c model.tree >model.c
    cat >>model.c <<'END'
#include <stdio.h>
int main(void)
{
    double estimate;
    model_predict_cells((const char *[]){"b", "2"}, &estimate);
    return printf("%f\n", estimate) < 0;
}
END
    "${CC:-cc}" -o model model.c
    assert_near "$(./model)" 20 1e-3
    run -0 dt-show -T json model.tree
    assert_output --partial $'"transform": "exp",\n  "offset": "years"'
}

@test "a target outside the domain is an error with its line" {
    printf '%s\n' x,y 1,2 2,0 3,1 >zero.csv
    run -1 train_boost -c gamma zero.csv
    assert_output --partial "zero.csv:3: column 'y' is 0, and -c gamma requires targets above 0"
    run -1 train_boost -c tweedie -o power=2 zero.csv
    printf '%s\n' x,y 1,2 2,0 3,-1 >negative.csv
    for criterion in poisson tweedie; do
        run -1 train_boost -c $criterion negative.csv
        assert_output --partial "negative.csv:4: column 'y' is -1"
        run -1 train_boost -c $criterion -n 5 -o valid=negative.csv zero.csv
        assert_output --partial '-o valid: a target is -1'
    done
}

@test "an invalid exposure is an error with its line" {
    write_claims
    train_boost -c poisson -o offset=years -n 2 claims.csv >model.tree
    for cell in -1 '' inf; do
        sed "4s/2\$/$cell/" claims.csv >invalid.csv
        run -1 train_boost -c poisson -o offset=years -n 2 invalid.csv
        assert_output --partial "invalid.csv:4: column 'years'"
        run -1 dt-predict -m model.tree invalid.csv
        assert_output --partial "invalid.csv:4: column 'years'"
    done
    run ! dt-predict -m model.tree < <(cut -d, -f1,2 claims.csv)
    assert_output --partial years
}

@test "models with different offsets are not joined" {
    write_claims
    train_boost -c poisson -o offset=years -n 2 claims.csv >joined.tree
    train_boost -c poisson -y claims -n 3 claims.csv >>joined.tree
    run -1 dt-predict -m joined.tree claims.csv
    assert_output --partial '-o offset'
}

@test "models with different quantiles or powers are not joined" {
    write_groups
    for value in 0.1 0.9; do train_boost -c quantile -o quantile=$value -n 2 groups.csv; done >joined.tree
    run -1 dt-predict -m joined.tree groups.csv
    assert_output --partial "'quantile' line"
    for value in 1.1 1.9; do train_boost -c tweedie -o power=$value -n 2 groups.csv; done >joined.tree
    run -1 dt-predict -m joined.tree groups.csv
    assert_output --partial "'power' line"
}

@test "joined parts average their scores, unless their targets differ" {
    awk 'BEGIN { print "x,y"; for (i = 0; i < 400; i++) print "a," 1000 + i * 37 % 400 }' >all.csv
    head -n 201 all.csv | train_boost -c quantile -o quantile=0.9 -n 1 >first.tree
    sed 2,201d all.csv | train_boost -c quantile -o quantile=0.9 -n 1 >second.tree
    assert_near "$(cat first.tree second.tree | predict_rows x a)" 1360 5
    sed '2,201d; s/,1/,2/' all.csv | train_boost -c quantile -o quantile=0.9 -n 1 >shifted.tree
    run -1 dt-show -e summary first.tree shifted.tree
    assert_output --partial 'target distribution differs'
}

@test "options of one loss are refused with another" {
    write_claims
    for options in '-c huber' '-a forest -c gamma' '-a boost -o quantile=0.5' \
        '-a boost -c mae -o power=1.5' '-a boost -c quantile -o quantile=1' \
        '-a boost -c mse -o offset=years' '-c poisson -o offset=years' \
        '-a boost -c huber -o increasing=claims' '-a boost -c poisson -y years -o offset=years'; do
        # shellcheck disable=SC2086 # several options
        run -2 dt-train $options claims.csv
    done
}

@test "every loss gives the same bytes at any thread count" {
    awk 'BEGIN { print "x,w,y"; for (i = 0; i < 40000; i++) print i % 89 "," 1 + i % 3 "," 1 + i * i % 97 + i % 89 }' >large.csv
    for criterion in mae huber tweedie; do
        cmp <(train_boost -c $criterion -w w -n 3 -j 1 large.csv) <(train_boost -c $criterion -w w -n 3 -j 3 large.csv)
    done
}

@test "every loss can be tuned" {
    awk 'BEGIN { print "x,y"; for (i = 0; i < 60; i++) print i % 2 "," 10 + i % 2 * 10 + i % 3 }' >small.csv
    for criterion in mae huber quantile poisson gamma tweedie; do
        assert_near "$(train_boost -c $criterion -t regress small.csv | predict_rows x 1)" 21 0.5
    done
}
