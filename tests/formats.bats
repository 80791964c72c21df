#!/usr/bin/env bats
# Number and date formats are decided from each input file's own evidence.
# shellcheck disable=SC2002 # cat makes a pipe

load common

# get_predictions ARGUMENT...: the last column of dt-predict's output, on one line.
get_predictions() {
    dt-predict -q -m model.tree "$@" | sed '1d; s/.*[,;]//' | xargs
}

train_weights() {
    printf 'grams,y\n3,light\n600,light\n2000,heavy\n5000,heavy\n' | dt-train -q > model.tree
}

train_dates() {
    printf 'day,y\n2023-01-05,early\n2023-03-20,early\n2023-08-01,late\n2023-11-02,late\n' |
        dt-train -q > model.tree
}

@test "prediction uses evidence from any row and any column of a file" {
    train_weights
    printf 'grams;fee\n3.200;1\n450;0,75\n' > first.csv
    printf 'grams;fee\n450;0,75\n3.200;1\n' > last.csv
    printf 'grams;fee\n3.200;1\n450;0.75\n' > point.csv
    assert_equal "$(get_predictions first.csv last.csv point.csv)" \
        'heavy light light heavy light light'
    train_dates
    printf 'day,z\n02/10/2023,a\n25/01/2023,a\n' > dmy.csv
    printf 'day,z\n02/10/2023,a\n01/25/2023,a\n' > mdy.csv
    assert_equal "$(get_predictions dmy.csv mdy.csv)" 'late early early early'
}

@test "an ambiguous prediction file needs the option that the error names" {
    train_weights
    printf 'grams;z\n3.200;a\n' > new.csv
    run -1 dt-predict -m model.tree new.csv
    assert_output --partial '-o decimal=comma'
    assert_equal "$(get_predictions -o decimal=comma new.csv)" heavy
    assert_equal "$(cat new.csv | get_predictions -o decimal=point)" light
    train_dates
    printf 'day,z\n02/10/2023,a\n' > new.csv
    run -1 dt-predict -m model.tree new.csv
    assert_output --partial '-o dates=dmy'
    assert_equal "$(get_predictions -o dates=dmy new.csv)" late
    assert_equal "$(cat new.csv | get_predictions -o dates=mdy)" early
}

@test "a stream uses a cell's own row, and stops at a contradiction" {
    train_weights
    assert_equal "$(printf 'grams;fee\n3.200;0,5\n' | get_predictions)" heavy
    run -1 dt-predict -m model.tree < <(printf 'grams;fee\n3.200;0,5\n4.5;1\n')
    assert_output --partial "stdin:3: column 'grams': '4.5' contradicts the decimal mark"
    run -1 dt-predict -m model.tree < <(printf 'grams\tfee\n3.200\t1\n4,5\t1\n')
    assert_output --partial 'contradicts the decimal mark'
    train_dates
    run -1 dt-predict -m model.tree -o dates=dmy < <(printf 'day,z\n02/10/2023,a\n1/25/2023,a\n')
    assert_output --partial 'contradicts the order of day and month'
}

@test "each training operand has its own decimal separator" {
    printf 'x;y\n0,5;p\n1,5;p\n' > comma.csv
    printf 'x,y\n2.125,q\n6.375,q\n' > point.csv
    printf 'x,z\n1.8,a\n1.9,a\n' > new.csv # the midpoint is 1.8125
    dt-train -q comma.csv point.csv > model.tree
    assert_equal "$(get_predictions new.csv)" 'p q'
    dt-train -q point.csv comma.csv > model.tree
    assert_equal "$(get_predictions new.csv)" 'p q'
}

@test "each training operand has its own date order" {
    printf 'day,y\n20/01/2023,p\n03/01/2023,p\n' > dmy.csv
    printf 'day,y\n06/01/2023,q\n06/02/2023,q\n' > ambiguous.csv
    run -1 dt-train dmy.csv ambiguous.csv
    assert_output --regexp 'ambiguous.csv:2: .*-o dates=mdy'
    dt-train -q -o dates=mdy dmy.csv ambiguous.csv > model.tree
    assert_equal "$(printf 'day,z\n2023-01-06,a\n2023-05-01,a\n' | get_predictions)" 'p q'
}

@test "three decimals are ambiguous only beside semicolons" {
    printf 'x;y\n900;p\n1.250;q\n' > in.csv
    run -1 dt-train in.csv
    assert_output --partial '-o decimal=point or -o decimal=comma'
    dt-train -q -o decimal=comma in.csv > model.tree
    assert_equal "$(printf 'x,z\n2,a\n1200,a\n' | get_predictions)" 'p q'
    for separator in ',' '\t'; do
        tr ';' "$separator" < in.csv | dt-train -q > model.tree
        assert_equal "$(printf 'x,z\n2,a\n1200,a\n' | get_predictions)" 'q p'
    done
}

@test "dt-gini decides each file's decimal separator as training does" {
    printf 'fee;y\n0,5;1.000\n1;3.000\n' > comma.csv
    printf 'fee,y\n1,1000.0\n1,3000.0\n' > point.csv
    assert_near "$(dt-gini -c mse comma.csv point.csv)" 1000000
    printf 'fee;y\n1;1.000\n1;3.000\n' > ambiguous.csv
    run -1 dt-gini -c mse ambiguous.csv
    assert_near "$(dt-gini -c mse -o decimal=point ambiguous.csv)" 1
}

@test "forests that read a point differently are not joined" {
    printf 'x;y\n900;p\n800;p\n1.250;q\n1.500;q\n' > in.csv
    dt-train -q -a forest -l 1 -n 9 -o decimal=point in.csv > joined.tree
    dt-train -q -a forest -l 1 -n 9 -s 1 -o decimal=comma in.csv >> joined.tree
    run -1 dt-predict -m joined.tree in.csv
    assert_output --partial 'spelled otherwise'
}

@test "minutes:seconds beside hours:minutes:seconds is an error" {
    run -1 dt-train < <(printf 't,y\n1:01:00,slow\n47:30,fast\n')
    assert_output --partial "stdin:3: column 't': '47:30' may be hours:minutes or minutes:seconds"
    run -0 dt-train < <(printf 't,y\n09:30,early\n17:45:10,late\n')
}

@test "an unknown time zone is named" {
    run -1 dt-train < <(printf 't,y\n2023-05-01 10:00 NPT,p\n2023-05-02 10:00 NPT,q\n')
    assert_output --partial 'unknown time zone NPT'
}

@test "a rare unit is reported wherever its row is" {
    seq 100 | sed 's/$/.5 kg,p/' > rows.csv
    run -1 dt-train < <(echo x,y; echo '7.5 lb,q'; cat rows.csv)
    assert_output --partial "'7.5 lb' is not a number"
    run -1 dt-train < <(echo x,y; cat rows.csv; echo '7.5 lb,q')
    assert_output --partial "'7.5 lb' is not a number"
}

@test "dt-eval decides each file's decimal separator" {
    printf 'actual;forecast\n1.500;1400\n' > ambiguous.csv
    run -1 dt-eval -t regress -e mae ambiguous.csv
    assert_output --partial '-o decimal=comma'
    assert_near "$(dt-eval -t regress -e mae -o decimal=comma ambiguous.csv)" 100
    printf 'actual;forecast\n1,500;1\n2,5;2\n' > comma.csv
    printf 'actual,forecast\n1.125,0.625\n' > point.csv
    assert_near "$(dt-eval -e mae comma.csv point.csv)" 0.5
}
