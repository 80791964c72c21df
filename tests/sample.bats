#!/usr/bin/env bats
# dt-sample.

# shellcheck disable=SC2002,SC2086 # cat makes a pipe, and $options holds several words

load common

# Rows numbered in the first column; a fifth are of class b, and every seventh lacks one.
print_numbered_rows() {
    awk -v n="$1" 'BEGIN { print "n,x,y"
        for (i = 1; i <= n; i++) print i "," i % 13 "," (i % 7 ? i % 5 ? "a" : "b" : "") }'
}

@test "a fraction is exact to the nearest row" {
    local row_count fraction expected
    while read -r row_count fraction expected; do
        assert_equal "$(print_numbered_rows "$row_count" | dt-sample -r "$fraction" -o noheader | wc -l)" "$expected"
        assert_equal "$(print_numbered_rows "$row_count" | dt-sample -r "$fraction" -y y -o noheader | wc -l)" "$expected"
    done <<<$'150 0.7 105\n10 0.35 4\n33 0.1 3\n9 0 0\n9 1 9'
}

@test "-v writes exactly the other rows, and both keep their order" {
    print_numbered_rows 40000 >all.csv
    local options
    for options in '-r 0.3' '-r 0.3 -y y' '-r 0.3 -i' '-K 4 -e 4' '-K 4 -e 2 -y x -t regress'; do
        dt-sample $options -j 1 all.csv | sed 1d >in
        cat all.csv | dt-sample $options -j 5 -v -o noheader >out
        sort -c -n in
        sort -m -n in out | cmp - <(sed 1d all.csv)
    done
}

@test "the seed determines the sample, which is uniform over the file" {
    print_numbered_rows 4000 >all.csv
    dt-sample -r 0.5 all.csv >0.csv
    dt-sample -r 0.5 -s 0 all.csv | cmp - 0.csv
    run -1 cmp -s 0.csv <(dt-sample -r 0.5 -s 1 all.csv)
    assert_near "$(awk -F , 'NR > 1 && $1 <= 2000' 0.csv | wc -l)" 1000 70
}

@test "-i takes the first rows, or contiguous folds" {
    assert_equal "$(print_numbered_rows 10 | dt-sample -i -r 0.3 | cut -d , -f 1 | xargs)" 'n 1 2 3'
    assert_equal "$(print_numbered_rows 10 | dt-sample -i -K 3 -e 1 | cut -d , -f 1 | xargs)" 'n 1 2 3 4'
    assert_equal "$(print_numbered_rows 10 | dt-sample -i -K 3 -e 3 | cut -d , -f 1 | xargs)" 'n 8 9 10'
}

@test "-y stratifies by class, and the rows that lack one" {
    run -0 dt-sample -r 0.5 -y y < <(print_numbered_rows 70)
    assert_equal "$(grep -c a$ <<<"$output") $(grep -c b$ <<<"$output") $(grep -c ,$ <<<"$output")" \
        '24 6 5'
}

@test "the folds cover each row once, in even sizes, and are dt-cv's" {
    print_numbered_rows 103 >all.csv
    dt-cv -q -K 5 -s 3 -k n all.csv >cv.csv
    local fold
    for fold in 1 2 3 4 5; do
        dt-sample -K 5 -e $fold -s 3 -y y -o noheader all.csv >fold$fold
        assert_near "$(wc -l <fold$fold)" 20.5 0.5
        assert_equal "$(grep -v ,$ fold$fold | cut -d , -f 1)" \
            "$(awk -F , -v fold=$fold '$1 == fold { print $2 }' cv.csv)"
    done
    sort -n fold? | cmp - <(sed 1d all.csv)
}

@test "rows are copied verbatim" {
    printf '"a"; b ;\r\n 01 ;"x\n""y""";\r\n1,50;NA;\r\n' >in.csv
    dt-sample -r 1 in.csv | cmp - in.csv
    { printf '\357\273\277Title\n\n' && cat in.csv && printf ';;\r\n'; } | dt-sample -q -r 1 | cmp - in.csv
    printf 'a   b\n1   "x y"\n' >blanks.txt
    dt-sample -r 1 blanks.txt | cmp - blanks.txt
}

@test "a file without a header gets one, and a lone missing value stays a row" {
    assert_equal "$(printf '1;2\n3;4' | dt-sample -q -r 1)" $'c1;c2\n1;2\n3;4'
    assert_equal "$(printf '1,2\n' | dt-sample -r 1 -o names=x:y)" $'x,y\n1,2'
    assert_equal "$(printf 'y\n1\n\n2\n' | dt-sample -i -r 0.67)" $'y\n1\n""'
}

@test "later files take the first one's dialect and order" {
    printf 'a,b,\n1,x,\n' >1.csv
    printf 'b;a\r\ny;2,5\r\n;3\r\n' >2.csv
    assert_equal "$(dt-sample -r 1 1.csv 2.csv 1.csv)" $'a,b,\n1,x,\n"2,5",y,\n3,,\n1,x,'
}

@test "bad input writes nothing" {
    run -1 --separate-stderr dt-sample -r 1 < <(print_numbered_rows 30000 && echo 1,2)
    assert_output ''
    assert_regex "$stderr" 'stdin:30002: too few'
    run -1 dt-sample -r 1 <<<'a,b'
    run -1 dt-sample -K 4 -e 1 < <(print_numbered_rows 3)
}

@test "bad usage" {
    local options
    for options in '' '-r 1.5' '-K 5' '-e 2' '-K 1 -e 1' '-K 5 -e 6' '-K 5 -e 0' '-r 0.5 -K 2' \
        '-r 0.5 -e 1' '-r 0.5 -i -y species' '-r 0.5 -t regress' '-r 0.5 -y nothing'; do
        run -2 dt-sample $options "$DATA/iris.csv"
    done
}
