#!/usr/bin/env bats
# Prediction intervals, on tables whose noise is known.

load common

# generate_table SEED ROWS: y is x plus uniform noise, of width 1 if z is "quiet" and else of width 5.
generate_table() {
    awk -v state="$1" -v rows="$2" '
        function u() { state = state * 16807 % 2147483647; return state / 2147483647 }
        BEGIN {
            print "x,z,y"
            for (i = 0; i < rows; i++) {
                x = 10 * u(); is_quiet = u() < 0.5
                print x "," (is_quiet ? "quiet" : "noisy") "," x + (u() - 0.5) * (is_quiet ? 1 : 5)
            }
        }'
}

# measure_group Z: the coverage and mean width of that group, from columns z,y,estimate,lower,upper.
measure_group() {
    awk -F, -v z="$1" '$1 == z { count++; covered += $4 <= $2 && $2 <= $5; width += $5 - $4 }
        END { print covered / count, width / count }' predictions.csv
}

@test "intervals cover new rows in each group, and follow the noise" {
    generate_table 12345 2000 >train.csv
    generate_table 54321 4000 >test.csv
    for algorithm in boost forest; do
        dt-train -q -a $algorithm -n 40 -l 20 -o interval=0.8 train.csv | dt-predict -k z test.csv >predictions.csv
        assert_equal "$(head -n 1 predictions.csv)" z,y,estimated_y,lower_y,upper_y
        read -r coverage width < <(measure_group quiet)
        assert_near "$coverage" 0.8 0.08
        assert_near "$width" 1 0.5
        read -r coverage width < <(measure_group noisy)
        assert_near "$coverage" 0.8 0.08
        assert_near "$width" 4 0.5
    done
}

@test "intervals change neither the estimates nor their explanation, at any thread count" {
    generate_table 12345 300 >train.csv
    for algorithm in boost forest; do
        dt-train -q -a $algorithm -n 10 train.csv >plain.tree
        dt-train -q -a $algorithm -n 10 -o interval=0.9 -j 1 train.csv >model.tree
        dt-train -q -a $algorithm -n 10 -o interval=0.9 -j 3 train.csv | cmp - model.tree
        cmp <(dt-predict -S -m plain.tree train.csv) <(dt-predict -S -m model.tree train.csv | cut -d, -f1,2,5-)
        "$UNIT/rewrite" <model.tree >rewritten.tree
        cmp rewritten.tree model.tree
    done
}

@test "dt-cv adds bounds, which dt-eval scores" {
    generate_table 12345 600 >train.csv
    for algorithm in boost forest extra; do
        assert_near "$(dt-cv -q -K 3 -a $algorithm -n 30 -o interval=0.9 train.csv | dt-eval -e coverage)" 0.9 0.04
    done
}

@test "with -i, intervals are calibrated on later rows, so they allow for a trend" {
    awk 'BEGIN { print "t,y"; for (i = 0; i < 120; i++) print i "," i }' >trend.csv
    dt-train -q -a forest -n 10 -t regress -o keep=t -i -o interval=0.9 trend.csv >model.tree
    printf 't\n130\n' | dt-predict -q -o noheader -m model.tree >predictions.csv
    run -0 awk -F, '{ print ($1 <= 119 && 130 <= $3) }' predictions.csv
    assert_output 1
}

@test "no bound is negative if no target is" {
    generate_table 12345 300 | awk -F, -v OFS=, 'NR > 1 && $3 < 2 { $3 = 0 } 1' >train.csv
    dt-train -q -a forest -n 10 -o interval=0.95 train.csv | dt-predict -o noheader train.csv >predictions.csv
    assert_equal "$(cut -d, -f3 predictions.csv | sort -g | head -n 1)" 0
}

@test "intervals are refused where they cannot be calibrated" {
    generate_table 12345 50 >train.csv
    run -2 dt-train -o interval=0.9 train.csv
    run -2 dt-train -a forest -o interval=1 train.csv
    run -2 dt-train -a forest -o interval=0.9 -y z train.csv
    assert_output --partial 'exactly one numeric target'
    run -1 dt-train -a forest -o interval=0.99 train.csv
    assert_output --partial 'needs at least 199 held-out rows'
    for seed in 1 2; do dt-train -q -a forest -n 2 -s $seed -o interval=0.9 train.csv; done >joined.tree
    run -1 dt-predict -m joined.tree train.csv
    assert_output --partial "'interval' line"
}

@test "interval lines that do not match the model are refused" {
    generate_table 12345 50 | dt-train -q -a boost -n 2 -o interval=0.9 >model.tree
    for edit in '/^interval /d' '/^interval-lower/d' 's/^interval-trees.*/interval-trees 99/'; do
        run -1 dt-show -e summary < <(sed "$edit" model.tree)
        assert_output --partial "the 'interval' lines do not match"
    done
}
