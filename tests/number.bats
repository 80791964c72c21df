#!/usr/bin/env bats

load common

@test "numbers are read, printed and rounded as strtod and printf do it" {
    run -0 "$UNIT/number"
}

@test "the table of powers of ten is what exact arithmetic gives" {
    "$UNIT/powers" >powers.c
    cmp powers.c "$ROOT/lib/number/powers_of_ten.c"
}
