#!/usr/bin/env bats
# The rules that the library's code keeps to.

load common

# A directory of lib/ may use only those on earlier lines.
LAYERS='base
parallel
number
schema
csv data
load model
treefile predict metrics split
explain grow prune boost optimal
train export'

# find_layer_violations: of the lines "FILE USED_FILE" on stdin, prints those that break the order.
find_layer_violations() {
    LAYERS=$LAYERS awk 'BEGIN {
            layer_count = split(ENVIRON["LAYERS"], layers, "\n")
            for (layer = 1; layer <= layer_count; layer++)
                for (i = split(layers[layer], names, " "); i > 0; i--)
                    rank[names[i]] = layer
        }
        { split($1, user, "/"); split($2, used, "/") }
        user[1] == used[1] { next }
        !(user[1] in rank) || !(used[1] in rank) || rank[used[1]] >= rank[user[1]]'
}

# list_includes: a line "FILE INCLUDED_FILE" for each include within lib/, but those of dt.h.
list_includes() {
    (cd "$ROOT/lib" && grep -H '^#include ".*/.*\.h"' -- */*.[ch]) | awk -F '[:"]' '{ print $1, $3 }'
}

# list_symbol_uses DIRECTORY: a line "OBJECT USED_OBJECT" for each symbol that one takes from another.
list_symbol_uses() {
    (cd "$ROOT/$1" && printf '%s\n' */*.c) | sed 's/c$/o/' | (cd "$DT_BUILD/obj/$1" && xargs nm -gA) |
        awk '{ sub(/:.*/, "", $1) }
            $2 == "U" { users[$3] = users[$3] " " $1; next }
            { definer[$3] = $1 }
            END {
                for (symbol in definer)
                    for (i = split(users[symbol], objects, " "); i > 0; i--)
                        print objects[i], definer[symbol]
            }' | sort -u
}

@test "includes and calls point only to lower layers" {
    assert_equal "$(echo 'csv/a.c data/b.h' | find_layer_violations)" 'csv/a.c data/b.h'
    { list_includes && list_symbol_uses lib; } > uses
    grep -q '^grow/.*\.c split/' uses
    grep -q '^grow/.*\.o split/' uses
    assert_equal "$(find_layer_violations < uses)" ''
}

@test "no files depend on each other in a cycle" {
    # tsort fails on a loop, and names its files.
    list_includes | tsort > /dev/null
    list_symbol_uses lib | tsort > /dev/null
    list_symbol_uses cmd | tsort > /dev/null
}

@test "each source file includes a header of its own first" {
    cd "$ROOT"
    for source in lib/*/*.c cmd/*/*.c; do
        header=${source#lib/}
        # A file that only implements dt.h needs no other.
        grep -m 1 '^#include' "$source" | grep -qE "\"(${header%c}h|dt.h)\"" || echo "$source"
    done > "$BATS_TEST_TMPDIR/offenders"
    assert_equal "$(cat "$BATS_TEST_TMPDIR/offenders")" ''
}

@test "below train/, training does not test which algorithm is running" {
    cd "$ROOT/lib"
    pattern='\b(DT_(CART|ID3|C45|FOREST|EXTRA|BOOST|OPTIMAL)|dt_settings)\b'
    grep -qE "$pattern" train/*.c
    run -1 grep -rnE "$pattern" data split grow prune boost optimal
}

@test "every symbol that the library exports begins with dt_" {
    nm -g --defined-only "$DT_BUILD/libdt.a" | awk 'NF == 3 { print $3 }' > symbols
    grep -qx dt_train symbols
    # Names that begin with two underscores are the compiler's.
    run -1 grep -vE '^(dt_|__)' symbols
    # A name defined twice breaks only the programs that need both files.
    assert_equal "$(grep ^dt_ symbols | sort | uniq -d)" ''
}

@test "the library neither prints nor exits" {
    nm -u "$DT_BUILD/libdt.a" | awk '{ print $2 }' > needed
    grep -qx free needed
    run -1 grep -xE 'stdout|stderr|printf|puts|putchar|perror|exit|_exit|abort|setlocale' needed
}

@test "the library has no mutable globals" {
    objdump -t "$DT_BUILD/libdt.a" | grep -E ' O \.(data|bss|rodata)' > objects
    run -1 awk '$4 !~ /^\.(rodata|data\.rel\.ro)/ && $NF !~ /^(__|\.L)/ { print; found = 1 }
        END { exit !found }' objects
}

@test "the public header stands alone" {
    cp "$ROOT/lib/dt.h" .
    "${CC:-cc}" -std=c99 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -x c dt.h
}
