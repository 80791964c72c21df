#!/usr/bin/env bats
# Folds by group (-g) and in row order (-i).

load common

# 60 subjects of 3 to 7 rows. x identifies the subject, whose label is pseudo-random.
write_subjects() {
    awk -v OFS=, 'BEGIN { print "subject,x,y"
        for (copy = 0; copy < 7; copy++)
            for (i = 0; i < 60; i++)
                if (copy < 3 + i % 5) print "s" i, i + 0.5, ((i * i * 75 + 74) % 257 % 2 ? "a" : "b") }' > in.csv
}

# One row for each day, with a rising target.
write_days() {
    awk -v OFS=, 'BEGIN { print "day,n,y"
        for (i = 1; i <= 26; i++) print sprintf("2024-01-%02d", i), i, i + 0.5 }' > in.csv
}

@test "dt-cv -g keeps each group in one fold, so a subject's label is not memorized" {
    write_subjects
    assert_equal "$(dt-cv -x subject in.csv | dt-eval -e accuracy)" 1
    dt-cv -K 5 -g subject -k subject in.csv > out.csv
    assert_equal "$(sed 1d out.csv | cut -d, -f1,2 | sort -u | wc -l)" 60
    assert_near "$(dt-eval -e accuracy out.csv)" 0.5 0.2
    for fold in 1 2 3 4 5; do
        assert_near "$(grep -c "^$fold," out.csv)" 60 7
    done
    dt-cv -K 5 -g subject -k subject -j 3 in.csv | cmp - out.csv
    run -1 cmp -s out.csv <(dt-cv -K 5 -g subject -k subject -s 1 in.csv)
}

@test "dt-train -g leaves the column out, and its holdouts see no memorized subject" {
    write_subjects
    dt-train -g subject -P 1se in.csv > grouped.tree
    run -1 grep subject grouped.tree
    count_leaves() { dt-show -e summary | sed -n 's/^leaves,//p'; }
    (($(count_leaves < grouped.tree) * 2 < $(dt-train -x subject -P 1se in.csv | count_leaves)))
    dt-train -g subject -P reduced in.csv > /dev/null
    dt-train -g subject -a boost in.csv > /dev/null
}

@test "dt-sample -g divides no group, and its folds are dt-cv's" {
    write_subjects
    echo s7,1, >> in.csv
    for options in '-r 0.3' '-r 0.3 -y y' '-K 4 -e 2' '-K 4 -e 3 -y y'; do
        read -ra words <<< "$options"
        dt-sample -g subject -o noheader "${words[@]}" in.csv > selected
        dt-sample -g subject -o noheader -v "${words[@]}" in.csv > others
        assert_near "$(wc -l < selected)" 82 15
        sort selected others | cmp - <(sed 1d in.csv | sort)
        assert_equal "$(comm -12 <(cut -d, -f1 selected | sort -u) <(cut -d, -f1 others | sort -u))" ''
    done
    assert_equal "$(grep -v ,$ selected | cut -d, -f1)" \
        "$(dt-cv -q -K 4 -g subject -k subject in.csv | awk -F, '$1 == 3 { print $2 }')"
}

@test "dt-cv -i has TimeSeriesSplit's folds, each predicted from the earlier rows" {
    write_days
    # Of 26 rows, TimeSeriesSplit(3) tests on 9-14, 15-20 and 21-26. A tree predicts its last row.
    run -0 dt-cv -i -K 3 -f n -k n -o noheader in.csv
    assert_output "$(seq 9 26 | awk '{ fold = int(($1 - 3) / 6); print fold "," $1 "," $1 + .5 "," 6 * fold + 2.5 }')"
}

@test "a fold's model, with its class weights and pruning, is dt-train's on the earlier rows" {
    write_subjects
    options=(-i -x subject -o balanced -P cv -d 3)
    dt-cv -q -K 2 -p -o noheader "${options[@]}" in.csv | sed -n 's/^2,//p' > expected
    head -n 201 in.csv | dt-train "${options[@]}" > model.tree
    sed 2,201d in.csv | dt-predict -m model.tree -p -o noheader | cmp - expected
}

@test "dt-cv notes rows that are sorted by a date" {
    write_days
    run -0 --separate-stderr dt-cv -x n in.csv
    assert_regex "$stderr" "sorted by 'day', and random folds"
    run -0 --separate-stderr dt-cv -x n -i in.csv
    refute_regex "$stderr" sorted
    run -0 --separate-stderr dt-cv -x n -i < <(sort -r in.csv)
    assert_regex "$stderr" 'latest first'
    run -0 --separate-stderr dt-cv -x n < <(sed '2{h;d};$G' in.csv)
    refute_regex "$stderr" sorted
}

@test "too few groups, and options that conflict" {
    write_subjects
    run -1 dt-cv -K 61 -g subject in.csv
    assert_output --partial '-g has 60'
    run -1 dt-sample -K 61 -e 1 -g subject in.csv
    run -1 dt-train -P cv -g g <<< $'g,x,y\na,1,p\na,2,q\na,3,q'
    assert_output --partial 'one group'
    run -2 dt-cv -g subject -i in.csv
    run -2 dt-cv -g y -y y in.csv
    run -2 dt-train -i in.csv
    run -2 dt-sample -r 0.5 -i -g subject in.csv
}

@test "with -g, a forest's out-of-bag score does not reward memorized subjects" {
    write_subjects
    get_oob_score() { dt-train -a forest -n 30 "$@" in.csv | dt-show -e summary | sed -n 's/^o[ou][bt].*,//p'; }
    assert_near "$(get_oob_score -x subject)" 1 0.1
    assert_near "$(get_oob_score -g subject)" 0.5 0.2
    dt-train -a forest -n 30 -g subject -j 3 in.csv | cmp - <(dt-train -a forest -n 30 -g subject -j 1 in.csv)
}
