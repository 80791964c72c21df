#!/usr/bin/env bats
# The library as a user's program sees it.

load common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    MAKEFLAGS='' make -s -C "$ROOT" -o all BUILD="$DT_BUILD" install PREFIX="$PWD/usr"
    sed -n '/^#include/,/^\.Ed/p' usr/share/man/man3/libdt.3 | sed '$d; s/\\e/\\/g' > example.c
    local options
    read -ra options <<< "${CFLAGS-} $(PKG_CONFIG_PATH=usr/lib/pkgconfig pkg-config --cflags --libs dt)"
    "${CC:-cc}" -Wall -Wextra -Werror -o example example.c "${options[@]}"
}

@test "the program in libdt(3) trains as dt-train does, and predicts" {
    printf '%s\n' sky,wind,play sun,1.5,yes sun,2.5,yes sun,8.5,no rain,1.5,no rain,2.5,no |
        dt-train -d 3 > expected
    printf '%s\n' 'yes (1.0)' 'no (0.0)' no >> expected
    LC_ALL=C "$BATS_FILE_TMPDIR/example" | diff - expected
}

@test "a decimal-comma locale changes the program's own numbers, and none of the library's" {
    localedef -i de_DE -f ISO-8859-1 ./comma
    LC_ALL=C "$BATS_FILE_TMPDIR/example" | sed '/^\(yes\|no\) (/s/\./,/' > expected
    grep -q '<= 5\.5' expected
    # The C library never frees its copy of LOCPATH.
    LSAN_OPTIONS=detect_leaks=0 LOCPATH=$PWD LC_ALL=comma "$BATS_FILE_TMPDIR/example" |
        diff - expected
}

@test "libdt.so has a soname, and exports exactly the functions of dt.h" {
    library=$BATS_FILE_TMPDIR/usr/lib/libdt.so
    objdump -p "$library" | grep -qE 'SONAME +libdt\.so\.1$'
    grep -oE '\bdt_[a-z_]+\(' "$ROOT/lib/dt.h" | tr -d '(' | sort -u > expected
    nm -D --defined-only "$library" | awk '{ print $3 }' | sort | diff - expected
    run -1 grep libdt <(objdump -p "$DT_BUILD/bin/dt-train" | grep NEEDED)
}

@test "libdt.a can be linked into a shared object" {
    "${CC:-cc}" -shared -o extension.so -Wl,--whole-archive "$BATS_FILE_TMPDIR/usr/lib/libdt.a" \
        -Wl,--no-whole-archive
}

@test "the Python program in libdt(3) trains, predicts and reports errors" {
    [[ ${CFLAGS-} != *-fsanitize* ]] || skip 'python3 cannot load a sanitized library'
    sed -n '/^from ctypes/,/^\.Ed/p' "$ROOT/man/libdt.3" | sed '$d' > example.py
    export LD_LIBRARY_PATH=$BATS_FILE_TMPDIR/usr/lib
    run -1 python3 example.py
    assert_output --partial 'RuntimeError: iris.csv'
    cp "$DATA/iris.csv" .
    # The textbook tree's middle leaf has 49 versicolor and 5 virginica.
    assert_equal "$(python3 example.py)" '[0.0, 0.907, 0.093]'
}

@test "libdt(3) has every function of the public header" {
    grep -oE '\bdt_[a-z_]+\(' "$ROOT/lib/dt.h" | sort -u > functions
    assert [ -s functions ]
    while read -r function; do
        grep -qF "$function" "$ROOT/man/libdt.3" || fail "libdt.3 lacks $function)"
    done < functions
}

@test "models can be inspected, and predict from named arrays" {
    printf '%s\n' zone,day,flat,price 1,2024-01-01,7,10 1,2024-02-01,7,15 2,2024-01-01,7,20 \
        2,2024-02-01,7,25 | "$UNIT/arrays"
}
