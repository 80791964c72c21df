#!/usr/bin/env bats
# What must hold outside glibc, and inside containers.

load common

@test "options are parsed with a strictly POSIX getopt" {
    posix_train=$DT_BUILD/posix/dt-train
    dt-train -q -X -d 1 -o minsplit=3 "$DATA/iris.csv" > expected
    "$posix_train" -qX "$DATA/iris.csv" -d1 -o minsplit=3 | cmp - expected
    "$posix_train" -qXd 1 - -ominsplit=3 < "$DATA/iris.csv" | cmp - expected
    cp "$DATA/iris.csv" ./-d
    "$posix_train" -qXd 1 -o minsplit=3 -- -d | cmp - expected
    "$posix_train" --help | cmp - <(dt-train -h)
    run -2 "$posix_train" "$DATA/iris.csv" -d
    assert_output --partial 'd needs a value'
    run -2 "$posix_train" -qZ
    assert_output --partial 'unknown option -Z'
}

@test "a cgroup v2 quota is the lowest of the group and its ancestors, rounded up" {
    mkdir -p root/pod/job
    echo '0::/pod/job' > membership
    echo 'max 100000' > root/pod/job/cpu.max
    assert_equal "$("$UNIT/cpu_quota" membership root)" inf
    echo '800000 100000' > root/cpu.max
    assert_equal "$("$UNIT/cpu_quota" membership root)" 8
    echo '250000 100000' > root/pod/cpu.max
    assert_equal "$("$UNIT/cpu_quota" membership root)" 3
    assert_equal "$("$UNIT/cpu_quota" absent root)" inf
}

@test "a cgroup v1 quota is found where a container mounts its own group as the root" {
    mkdir -p root/cpu,cpuacct
    printf '%s\n' 5:cpuset:/docker/abc 4:cpu,cpuacct:/docker/abc > membership
    echo -1 > root/cpu,cpuacct/cpu.cfs_quota_us
    echo 50000 > root/cpu,cpuacct/cpu.cfs_period_us
    assert_equal "$("$UNIT/cpu_quota" membership root)" inf
    echo 100000 > root/cpu,cpuacct/cpu.cfs_quota_us
    assert_equal "$("$UNIT/cpu_quota" membership root)" 2
}
