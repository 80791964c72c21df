#!/usr/bin/env bats
# dt-gini, and the grammar of column lists.

# shellcheck disable=SC2002 # cat makes a pipe

load common

@test "the textbooks' impurities" {
    assert_near "$(dt-gini "$DATA/purchase.csv")" 0.459183673469388 1e-14 # 45/98
    assert_equal "$(dt-gini "$DATA/loan.csv")" 0.48 # six and four
    assert_near "$(dt-gini <"$DATA/iris.csv")" 0.666666666666667 1e-14
    assert_near "$(dt-gini -c entropy "$DATA/weather_nominal.csv")" 0.940286
}

@test "-g gives the textbooks' impurities after a split" {
    local pair
    for pair in 是否工作:0.266667 有无房子:0.4 信誉:0.45; do
        run -0 dt-gini -g "${pair%:*}" "$DATA/loan.csv"
        assert_line -n 0 level,n,impurity
        assert_near "${lines[-1]#,10,}" "${pair#*:}"
    done
}

@test "labels are classes, even numeric ones" {
    assert_equal "$(printf 'y\n1.5\n2.5\n3.5\n01\n' | dt-gini)" 0.75
    assert_equal "$(printf 'y\n7\n7\n' | dt-gini -c entropy)" 0
}

@test "missing targets are left out, and missing levels come last" {
    printf 'g,y\nb,p\nNA,p\nb,q\n,q\na,p\na,?\nc,\n' >in.csv
    run -0 --separate-stderr dt-gini -g g in.csv
    assert_output $'level,n,impurity\na,1,0\nb,2,0.5\n?,2,0.5\n,5,0.4'
    assert_regex "$stderr" 'left out 2 rows'
    assert_equal "$(printf 'x,y\n1,NA\n2,b\n3,-\n' | dt-gini -q -M -)" 0.5
}

@test "labels and levels are normalized, unless -X" {
    printf 'g,y\nRed,yes\nred,YES\nred,yes\nred,no!\n' >in.csv
    assert_equal "$(dt-gini -q -g g -o noheader in.csv)" $'red,4,0.375\n,4,0.375'
    assert_equal "$(dt-gini -X in.csv)" 0.625
    assert_equal "$(printf 'g,y\nRed,1\nred,5\nred,3\nRED,3\n' | dt-gini -q -c mse -g g | sed -n 2p)" \
        red,4,2
}

@test "-c mse is the variance, also far from zero" {
    assert_equal "$(printf 'y\n2\n4\n4\n4\n5\n5\n7\n9\n' | dt-gini -c mse)" 4
    assert_equal "$(printf 'y\n1000000000000\n1000000000001\n' | dt-gini -c mse)" 0.25
    assert_equal "$(printf 'y\n0.7\n0.7\n0.7\n' | dt-gini -c mse)" 0
    assert_equal "$(printf 'g,y\na,1\n,5\na,3\n?,9\nb,\n' | dt-gini -q -c mse -g g -o noheader)" \
        $'a,2,1\n?,2,4\n,4,2.5'
}

@test "-c mse infers the decimal separator from the entire column" {
    assert_equal "$(printf 'x;y\na;1,500\nb;3,5\n' | dt-gini -c mse)" 1
    assert_equal "$(printf 'x;y\na;1.500\nb;1502,0\n' | dt-gini -c mse)" 1
    assert_equal "$(printf 'x,y\na,"$1,500"\nb,"$1,502"\n' | dt-gini -c mse)" 1
    run -1 dt-gini -c mse <<<$'x;y\na;1,500\nb;3,500'
    assert_output --partial "stdin:2: column 'y': the comma may mark thousands"
    run -1 dt-gini -c mse <<<$'x,y\na,"1,500"\nb,3.500'
    assert_output --partial "stdin:2: column 'y': the comma may mark thousands"
    run -1 dt-gini -c mse <<<$'x;y\na;1.5\nb;3,5'
    assert_output --partial 'stdin:3'
    run -1 dt-gini -c mse <<<$'x,y\na,1%\nb,$3'
    assert_output --partial "stdin:3: column 'y': the unit differs"
    run -1 dt-gini -c mse <<<$'x,y\n1,1\n\n2,some\n3,inf'
    assert_output --partial "stdin:4: column 'y': 'some' is not a finite number"
}

@test "a large table gives awk's result, in the same bytes at any thread count" {
    awk 'BEGIN { print "g,v,y"; for (i = 0; i < 60000; i++)
        print "g" i % 7 "," i * 37 % 1009 / 8 ",c" i * i % 11 }' >big.csv
    assert_near "$(dt-gini -c mse -y v big.csv)" "$(awk -F , 'NR > 1 { s += $2; q += $2 * $2 }
        END { n = NR - 1; printf "%.9f", q / n - s * s / n / n }' big.csv)"
    assert_near "$(dt-gini big.csv)" "$(awk -F , 'NR > 1 { c[$3]++ }
        END { for (k in c) q += (c[k] / (NR - 1)) ^ 2; printf "%.9f", 1 - q }' big.csv)"
    local criterion
    for criterion in entropy mse; do
        dt-gini -c $criterion -y v -g g -j 1 big.csv >one
        cat big.csv | dt-gini -c $criterion -y v -g g -j 5 | cmp - one
    done
}

@test "a later file needs only the columns in use" {
    printf 'x,y\n1,a\n' >1.csv
    printf 'y;z\nb;2\n' >2.csv
    assert_equal "$(dt-gini 1.csv 2.csv)" 0.5
}

@test "no rows is an error, and so are inapplicable options" {
    run -1 dt-gini <<<'x,y'
    assert_output --partial 'no rows'
    run -1 dt-gini -c mse <<<$'x,y\n1,\n2,NA'
    assert_output --partial 'every value is missing'
    run -2 dt-gini -c ratio "$DATA/iris.csv"
    run -2 dt-gini -T json "$DATA/iris.csv"
}

# The value in the column that the list names.
get_selected_cell() {
    dt-gini -q -H -y 1 -g "$1" <<<$'y,1,"a,b",Bill Length,x,X,2-3\np,one,comma,bill,small,big,dash' |
        sed -n '2s/,.*//p'
}

@test "columns go by name, by number, and by a name in another case" {
    assert_equal "$(get_selected_cell 4) $(get_selected_cell 1) $(get_selected_cell a,b) $(get_selected_cell 2-3)" 'bill one comma dash'
    assert_equal "$(get_selected_cell bill_length) $(get_selected_cell x) $(get_selected_cell X) $(get_selected_cell 5-5,x)" 'bill small big small'
}

@test "the error for a bad column list names the columns" {
    run -2 dt-gini -y specis "$DATA/iris.csv"
    assert_output --partial "-y: no column is named 'specis'; the columns are sepal_length, "
    local list
    for list in 0 6 4-2 99999999999999999999; do
        run -2 dt-gini -y $list "$DATA/iris.csv"
        assert_output --partial 'from 1 up to 5'
    done
    run -2 dt-gini -g 1-2 "$DATA/iris.csv"
    assert_output --partial '-g takes one column, not 2'
    run -2 dt-gini -y nothing < <(seq -s , -f 'name%g' 500)
    assert_output --regexp 'name1, .* and [0-9]+ more'
}
