/* Usage: cpu_quota MEMBERSHIP_FILE CGROUP_ROOT. Prints the quota in CPUs. */
#include "parallel/cpu_quota.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    return argc != 3 || printf("%g\n", dt_read_cpu_quota(argv[1], argv[2])) < 0;
}
