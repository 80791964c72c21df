#!/usr/bin/env bats
# dt-eval's weights, losses, reports and plots. eval/record_reports.py recorded the expected values.

load common

RECORDED=$BATS_TEST_DIRNAME/eval

# Fails unless stdin has the cells of the file $1, numbers to within 1e-12 (relative, above 1).
assert_same_numbers() {
    paste -d , - "$1" | awk -F , 'function abs(x) { return x < 0 ? -x : x }
        { for (i = 1; i <= NF / 2; i++) {
            actual = $i; expected = $(i + NF / 2)
            if (actual "" == expected "") continue
            if (NF % 2 || actual expected !~ /^[-0-9.e]+$/ || actual == "" || expected == "" ||
                abs(actual - expected) > 1e-12 * (1 + abs(expected))) { print; failed = 1 } } }
        END { exit failed || NR == 0 }'
}

run_eval() {
    tr ' ' '\n' <<< "$1" | dt-eval "${@:2}"
}

@test "metrics agree with scikit-learn, with and without weights" {
    for name in "$RECORDED"/weighted-{binary,three,numbers}; do
        cut -d , -f 1 "$name.metrics" > expected
        cut -d , -f 2 "$name.metrics" | xargs -L 1 dt-eval "$name.csv" | assert_same_numbers expected
    done
}

@test "reports agree with scikit-learn, with and without weights" {
    name=$RECORDED/weighted-binary
    for report in roc:2 pr:2 cutoffs:2 calibration:5; do
        fields=${report#*:}- report=${report%:*}
        dt-eval -o noheader -e "$report" "$name.csv" | cut -d , -f "$fields" |
            assert_same_numbers "$name.$report"
        dt-eval -o noheader -e "$report" -w w "$name.csv" | cut -d , -f "$fields" |
            assert_same_numbers "$name.$report-w"
    done
}

@test "a cost applies to missing its class" {
    rows='y,predicted_y,p_b a,a,0.25 b,a,0.25 b,b,0.75 a,a,0'
    run -0 run_eval "$rows" -e cutoffs -o cost=b:5
    assert_output - << 'END'
class,threshold,tp,fp,fn,tn,cost,lift
b,inf,0,0,2,2,10,
b,0.75,1,0,1,2,5,2
b,0.25,2,1,0,1,1,1.3333333333333333
b,0,2,2,0,0,2,1
END
    assert_equal "$(run_eval "$rows" -e cutoffs:a -o cost=b:5 | cut -d , -f 7 | xargs)" 'cost 2 1 5 10'
    run -2 run_eval "$rows" -e cutoffs -o cost=c:5
}

@test "the Brier score counts a class that no row of a group has" {
    assert_equal "$(run_eval 'y,predicted_y,p_a,p_b,p_c a,a,0.5,0.25,0.25' -e brier)" 0.375
}

@test "residuals keep their order within each group" {
    run -0 run_eval 'g,w,y,estimated_y b,1,1,3 a,1,5,4 b,0,9,9 b,2,2,2.5' -e residuals -g g -w w
    assert_output $'g,actual,estimated,residual\na,5,4,1\nb,1,3,-2\nb,2,2.5,-0.5'
}

@test "the default report has coverage and width only if there is an interval" {
    assert_equal "$(dt-eval "$RECORDED/weighted-numbers.csv" | cut -d , -f 1 | xargs)" \
        'metric n mse rmse mae r2 coverage width'
    run -1 run_eval 'y,estimated_y 1,1' -e coverage
    assert_output --partial 'lower_y and upper_y'
}

@test "-o mean gives the mean and standard error over groups, files, or each file's groups" {
    printf '%s\n' fold,y,estimated_y 1,0,1 2,0,3 > one.csv
    printf '%s\n' fold,y,estimated_y 1,0,2 2,0,10 > two.csv
    assert_equal "$(dt-eval -g fold -o mean -e mae one.csv)" $'mae,mae_se\n2,1'
    assert_equal "$(dt-eval -G -o mean -e mae one.csv two.csv)" $'mae,mae_se\n4,2'
    assert_equal "$(dt-eval -G -g fold -o mean -e mae one.csv two.csv)" \
        $'file,mae,mae_se\none.csv,2,1\ntwo.csv,6,4'
}

@test "weighted scores are the same bytes at any thread count, and a weight acts as repetition" {
    awk 'BEGIN { print "w,v,y,predicted_y,p_b"; for (i = 1; i <= 30000; i++)
        print i % 3 "," i % 97 / 7 "," (i % 5 ? "a" : "b") "," (i % 7 ? "a" : "b") "," i * 37 % 1009 / 1009 }' > in.csv
    dt-eval -w v -j 1 in.csv > expected
    dt-eval -w v -j 3 < <(cat in.csv) | cmp - expected
    awk -F , '{ for (i = NR == 1 ? 1 : $1; i > 0; i--) print }' in.csv > repeated.csv
    dt-eval -e confusion -w w in.csv | cmp - <(dt-eval -e confusion repeated.csv)
    dt-eval -e auc,brier -w w in.csv | assert_same_numbers <(dt-eval -e auc,brier repeated.csv)
}

@test "an invalid weight, bound or deviance is reported with its line" {
    for weight in -1 '' inf x; do
        for prediction in predicted_y estimated_y; do
            run -1 run_eval "w,y,$prediction 1,1,1 $weight,1,1" -w w
            assert_output --partial ":3: column 'w': '$weight' is not a weight"
        done
    done
    run -1 run_eval 'w;y;predicted_y 1,500;a;a' -w w
    run -1 run_eval 'y,estimated_y 1,1 0,1' -e gamma
    assert_output --partial ":3: column 'y': '0' is outside"
    run -1 run_eval 'y,estimated_y 1,1 1,0' -e poisson
    assert_output --partial ":3: column 'estimated_y'"
    run -1 run_eval 'y,estimated_y,lower_y,upper_y 1,1,2,0'
}

@test "inapplicable options are rejected" {
    for options in '-T gnuplot' '-e mae -o mean' '-e mae -o power=1.5' '-e tweedie -o power=3' \
        '-e residuals:a' '-e residuals -o bins=5' '-e mae -o cost=a:1'; do
        read -ra words <<< "$options"
        run -2 run_eval 'y,estimated_y 1,1' "${words[@]}"
    done
}

@test "gnuplot draws each report without a warning" {
    for report in roc:three pr:binary calibration:binary cutoffs:binary residuals:numbers; do
        dt-eval -e "${report%:*}" -T gnuplot "$RECORDED/weighted-${report#*:}.csv" > script
        run -0 --separate-stderr gnuplot script
        assert_equal "$stderr" ''
        assert_output --partial ' of y<'
    done
}

@test "names in a plot stay text" {
    # shellcheck disable=SC2016 # the backquotes are data
    label='`touch ran`@x_1^2\a'"'"'<&#x'
    printf '%s\n' "$label,predicted_$label,p_$label,p_0" "$label,0,0.4,0.6" 0,0,0,1 > in.csv
    dt-eval -e roc -T gnuplot in.csv | gnuplot > plot.svg
    assert [ ! -e ran ]
    grep -qF "ROC curve of ${label%<*}&lt;&#x26;#x<" plot.svg
}

@test "a long report has each row once, in order, at any thread count" {
    seq 140000 | awk 'BEGIN { print "y,estimated_y" } { print $1 ".5,1" }' > in.csv
    dt-eval -e residuals -j 3 -o noheader in.csv |
        cmp - <(seq 140000 | awk '{ print $1 ".5,1," $1 - 1 ".5" }')
}

@test "constant values are plotted without a warning" {
    run_eval 'y,estimated_y 2,2 2,2' -e residuals -T gnuplot > script
    run -0 --separate-stderr gnuplot script
    assert_equal "$stderr" ''
}

@test "a class in an option matches in another case or as a boolean, unless -X is given" {
    rows='y,predicted_y,p_Yes No,No,0.25 Yes,No,0.25 Yes,Yes,0.75'
    for class in Yes yes true 1; do
        assert_equal "$(run_eval "$rows" -e cutoffs -o "cost=$class:5" | sed -n 2p)" Yes,inf,0,0,2,1,10,
        assert_equal "$(run_eval "$rows" -e "recall:$class")" 0.5
    done
    run -2 run_eval "$rows" -X -e cutoffs -o cost=yes:5
    run -2 run_eval "$rows" -e cutoffs -o cost=maybe:5
}
