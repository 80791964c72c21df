#!/usr/bin/env bats
# Missing tokens: -M, -o missing, NA as a code, and the remedies that messages advise.

load common

# write_table CELL...: one row for each cell of x, whose class is its index.
write_table() {
    echo x,y
    local index=0 cell
    for cell; do
        echo "$cell,c$((index++))"
    done
}

# follow_advice TOOL ARGUMENT...: reruns the tool with the -o missing that its stderr names.
follow_advice() {
    local advice
    advice=$("$@" 2>&1 > /dev/null | sed -n 's/.*give \(-o missing=.*\) if it is missing.*/\1/p')
    [[ $advice ]]
    xargs "$1" "${@:2}" <<< "$advice"
}

@test "a missing number matches by value, in training and at prediction" {
    write_table 5 -999 -999.0 -9.99e2 '"-999,0"' -999.5 999 > in.csv
    run -0 "$UNIT/table" -M -999 in.csv
    assert_line 'x number: 5|?|?|?|?|-999.5|999'
    write_table 1 2 9999 | dt-train -q -M 9999.0 > model.tree
    run -0 dt-predict -o noheader -m model.tree <<< $'x\n9999\n9999.00\n+9999\n9998'
    assert_output $'c2\nc2\nc2\nc1'
}

@test "dt-gini matches a missing number by value" {
    assert_equal "$(printf '%s\n' y 1 3 -1.00 | dt-gini -q -c mse -M -1)" 1
    assert_equal "$(printf '%s\n' y 1 3 -1.00 NA | dt-gini -q -c mse -o missing=-1)" 1
}

@test "a missing token that never occurs gets a note" {
    printf '%s\n' x,y 1,a -9.0,b 2,gone > in.csv
    run -0 --separate-stderr dt-train -M -9,gone -o missing=typo in.csv
    assert_equal "$(grep 'never occurs' <<< "$stderr")" \
        "dt-train: the missing word 'typo' never occurs in the columns in use"
}

@test "-o missing adds to the default tokens, repeats, and is stored in the model" {
    write_table {1..6} NaN void lost - | dt-train -q -o missing=void -o missing=lost > model.tree
    run -0 dt-predict -o noheader -m model.tree -o missing=other <<< $'x\nNA\nvoid\nLOST\n-\nother'
    assert_output $'c6\nc6\nc6\nc6\nc6'
}

@test "the advised -o missing works as printed" {
    for word in 3.0M 'not known' '<5' '$?'; do
        { echo x,y; for i in {1..60}; do echo "$i.5,$i.25"; done; echo 1,NaN; } > clean.csv
        { cat clean.csv; echo "$word,2"; } > feature.csv
        { cat clean.csv; echo "2,$word"; } > target.csv
        follow_advice dt-train feature.csv | grep -q '^task regress'
        follow_advice dt-train target.csv | grep -q '^task regress'
        printf '%s\n' y 1 3 NA "$word" > short.csv
        follow_advice dt-train -t regress short.csv | grep -q '^task regress'
        assert_equal "$(follow_advice dt-gini -c mse short.csv)" 1
    done
}

@test "a cell that -o missing cannot express is to be emptied" {
    write_table {1..60} '"lost, sorry"' > in.csv
    run -1 dt-train in.csv
    assert_output --partial 'empty it if it is missing'
}

@test "NA is a level among two-letter codes, and missing elsewhere" {
    printf '%s\n' a,b,c,y US,US,1,EU NA,NA,NA,NA ,USA,3,AS > in.csv
    run -0 "$UNIT/table" in.csv
    assert_line 'a category keeps-case: US|NA|?'
    assert_line 'b category: US|?|USA'
    assert_line 'c number: 1|?|3'
    assert_line 'y category keeps-case: EU|NA|AS'
    assert_near "$(dt-gini -q in.csv)" 0.666667
    assert_equal "$(dt-gini -q -o missing=NA in.csv)" 0.5
    run -0 dt-predict -o noheader -m <(dt-train -q -f a in.csv) <<< $'a\nNA\nUS'
    assert_output $'NA\nEU'
}

@test "a late label that is no code removes the rows of NA, as if they were empty" {
    awk 'BEGIN { print "x,kind,y"
        for (i = 0; i < 90000; i++) print i % 97 "," (i % 3 ? "k" i % 5 : "only") "," (i % 3 ? "EU" : "NA")
        print "7,k1,APAC" }' > in.csv
    sed 's/NA$//' in.csv > empty.csv
    run -0 --separate-stderr dt-train in.csv
    assert_output "$(dt-train -q empty.csv)"
    [[ $stderr == *"left out 30000 rows without the target 'y': 'NA' means missing"*"-M ''"* ]]
    dt-train -q -M '' in.csv | dt-predict -o noheader <(printf 'x,kind\n1,only\n') | grep -qx NA
    cmp <(dt-cv -q -K 2 -k x in.csv) <(dt-cv -q -K 2 -k x empty.csv)
}

@test "missing values that training never saw are counted" {
    write_table 1 2 | dt-train -q > model.tree
    run -0 dt-predict -m model.tree <<< $'x,z\n,1\nNA,1\n1,1'
    assert_output --partial "column 'x': 2 rows have a missing value"
    write_table 1 2 '' | dt-train -q > model.tree
    run -0 dt-predict -m model.tree <<< $'x,z\n,1\nNA,1\n1,1'
    refute_output --partial 'missing value'
}

@test "one run reports every bad column" {
    { echo c{1..12},y | sed 's/,y / /g; s/ /,/g'
        for i in {1..60}; do printf "$i.5,%.0s" {1..12}; echo "k$((i % 2))"; done
        printf 'oops,%.0s' {1..12}; echo k0; } > in.csv
    run -1 dt-train in.csv
    for column in c{1..12}; do
        assert_output --partial "column '$column'"
    done
}
