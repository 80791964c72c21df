#!/usr/bin/env bats
# The recipes of dt(7), with GNU parallel on one host.

load common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PARALLEL_HOME=$BATS_TEST_TMPDIR
}

# run_on_blocks FILE COMMAND...: runs the command on each block of 8 kB, under the header.
run_on_blocks() {
    parallel --will-cite -k --pipepart -a "$1" --block 8k --header : "${@:2}"
}

# generate_rows STATEMENTS: 3,000 rows of x, note and y. The class is high if x > 50, unless the awk
# statements, which see the row's number i, say otherwise.
generate_rows() {
    awk 'BEGIN { print "x,note,y"
        for (i = 0; i < 3000; i++) {
            x = i * 37 % 101; note = ""; y = x > 50 ? "high" : "low"
            '"$1"'
            print x "," note "," y
        } }'
}

get_accuracy() {
    dt-predict -q -m "$1" "$2" | dt-eval -e accuracy
}

@test "shards predict exactly as the single run" {
    for options in '-a forest' '-a extra -y body_mass_g' '-a forest -o balanced -s 7'; do
        read -ra words <<<"$options"
        parallel --will-cite dt-train -q "${words[@]}" -n 5 -o 'first={}' "$DATA/penguins.csv" \
            ::: 10 0 15 5 >shards.tree
        assert_equal "$(grep -c '^dt-tree' shards.tree)" 4
        dt-train -q "${words[@]}" -n 20 "$DATA/penguins.csv" >whole.tree
        dt-predict -q -S -m whole.tree "$DATA/penguins.csv" >whole.csv
        dt-predict -q -S -m shards.tree "$DATA/penguins.csv" | cmp - whole.csv
    done
}

@test "blocks with other levels and classes make a forest that gives the mean of their predictions" {
    generate_rows 'note = "n" int(i / 500) + i % 2; if (i > 2000 && x > 98) y = "extreme"' >data.csv
    run_on_blocks data.csv 'dt-train -q -a forest -n 4 > {#}.part'
    cat ./*.part >blocks.tree
    assert [ "$(grep '^target' blocks.tree | sort -u | wc -l)" -gt 1 ]
    assert [ "$(grep '^feature 2' blocks.tree | sort -u | wc -l)" -gt 2 ]

    print_probabilities() {
        dt-predict -q -p -m "$1" data.csv | awk -F, 'NR == 1 { split($0, name) }
            NR > 1 { for (i = 3; i <= NF; i++) print NR name[i], $i }'
    }
    for part in ./*.part; do print_probabilities "$part"; done >parts
    print_probabilities blocks.tree >whole
    assert_equal "$(wc -l <whole)" 9000
    awk -v parts="$(grep -c '^dt-tree' blocks.tree)" 'NR == FNR { mean[$1] += $2 / parts; next }
        ($2 - mean[$1])^2 > 1e-20 { exit 1 }' parts whole
}

@test "blocks are scored as the whole file is" {
    generate_rows 'note = i < 2500 ? "n" i % 3 : "new"; if (i % 7 == 0) x = ""' >data.csv
    head -2000 data.csv | dt-train -q -a forest -n 5 >forest.tree
    head -1 data.csv | dt-predict -q -p -k x -m forest.tree >scored.csv
    run_on_blocks data.csv dt-predict -q -p -k x -m forest.tree -o noheader >>scored.csv
    dt-predict -q -p -k x -m forest.tree data.csv | cmp - scored.csv
}

@test "a column may be empty in some blocks, whatever it holds in others" {
    for cell in 'x > 50 ? "ash" : "elm"' 'x / 4' '(1900 + x) "-03-01"'; do
        generate_rows "if (i >= 1500) note = $cell" >data.csv
        run_on_blocks data.csv dt-train -q -a forest -n 4 -o mtry=1 >blocks.tree
        dt-show -e nodes blocks.tree >nodes.csv
        grep -qw note nodes.csv
        assert_near "$(get_accuracy blocks.tree data.csv)" 1 0.01
    done
}

@test "a category that looks like a number in some blocks is refused, until -C names it" {
    generate_rows 'note = i < 1500 || i % 2 ? int(x / 10) : "code" int(x / 10)' >data.csv
    run_on_blocks data.csv dt-train -q -a forest -n 4 >blocks.tree
    run -1 dt-predict -m blocks.tree data.csv
    assert_output --regexp "column 'note': its type is .*-C"
    run_on_blocks data.csv dt-train -q -a forest -n 4 -C note >blocks.tree
    assert_near "$(get_accuracy blocks.tree data.csv)" 1 0.01
}

@test "a number that looks like classes in some blocks is refused, until -t gives the task" {
    generate_rows 'y = i < 1500 ? int(x / 20) : x / 20' >data.csv
    run_on_blocks data.csv dt-train -q -a forest -n 4 >blocks.tree
    run -1 dt-predict -m blocks.tree data.csv
    assert_output --partial 'train all with one -t'
    run_on_blocks data.csv dt-train -q -a forest -n 4 -t regress >blocks.tree
    assert_near "$(dt-predict -q -m blocks.tree data.csv | dt-eval -e r2)" 1 0.05
}

@test "blocks of a file sorted by class are refused, and random assignment of rows works" {
    generate_rows 'x = i / 30 + i * 37 % 11; y = i < 2000 ? "low" : "high"' >sorted.csv
    run_on_blocks sorted.csv dt-train -q -a forest -n 4 >blocks.tree
    run -1 dt-predict -m blocks.tree sorted.csv
    assert_output --partial 'target distribution differs'

    parallel --will-cite "awk 'BEGIN { srand(1) } NR == 1 || int(3 * rand()) == {}' sorted.csv |
        dt-train -q -a forest -n 4" ::: 0 1 2 >shuffled.tree
    run -0 dt-show -e summary shuffled.tree
    refute_output --partial 'one class'
    assert_line 'rows,3000'
    assert_near "$(get_accuracy shuffled.tree sorted.csv)" 1 0.05
}

@test "regression blocks are refused if the file is sorted by the target, and only then" {
    generate_rows 'y = x / 3 + i % 7' >mixed.csv
    { head -1 mixed.csv && tail -n +2 mixed.csv | sort -t, -k3,3g; } >sorted.csv
    for criterion in mse mae poisson; do
        run_on_blocks mixed.csv dt-train -q -a forest -n 2 -d 2 -c "$criterion" >mixed.tree
        run -0 dt-show -e summary mixed.tree
        run_on_blocks sorted.csv dt-train -q -a forest -n 2 -d 2 -c "$criterion" >sorted.tree
        run -1 dt-show -e summary sorted.tree
        assert_output --partial 'target distribution differs'
    done
}

@test "a block that ends inside a quoted cell fails" {
    { generate_rows '' && echo '1,"' && seq 3000 && echo '",low'; } >data.csv
    dt-train -q -a forest -n 1 data.csv >whole.tree
    run ! run_on_blocks data.csv dt-train -q -a forest -n 1
    assert_output --regexp 'dt-train: stdin:[0-9]+: .*quote'
}
