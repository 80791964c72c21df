#include "parallel/cpu_quota.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PATH_SIZE = 4096
};

/* Reads the two integers that may start a file. An absent one, or `max`, is 0. */
static void read_integers(const char *directory, const char *name, long integers[2])
{
    char path[2 * PATH_SIZE], line[64] = "", *end;
    (void)snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "r");
    if (file && !fgets(line, sizeof line, file))
        line[0] = '\0';
    if (file)
        (void)fclose(file);
    integers[0] = strtol(line, &end, 10);
    integers[1] = strtol(end, NULL, 10);
}

static double read_group_quota(const char *directory, bool is_version2)
{
    long quota[2], period[2];
    read_integers(directory, is_version2 ? "cpu.max" : "cpu.cfs_quota_us", quota);
    period[0] = quota[1];
    if (!is_version2 && quota[0] > 0)
        read_integers(directory, "cpu.cfs_period_us", period);
    return quota[0] > 0 && period[0] > 0 ? ceil((double)quota[0] / (double)period[0]) : INFINITY;
}

/* `line` is ID:CONTROLLERS:GROUP, where version 2 has no controllers. */
static double read_hierarchy_quota(char *line, const char *cgroup_root)
{
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group)
        return INFINITY;
    *group++ = '\0';
    char list[PATH_SIZE], directory[PATH_SIZE];
    (void)snprintf(list, sizeof list, ",%s,", controllers);
    const bool is_version2 = *controllers == '\0';
    if (!is_version2 && !strstr(list, ",cpu,"))
        return INFINITY;
    group[strcspn(group, "\n")] = '\0';
    double quota = INFINITY;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        (void)snprintf(directory, sizeof directory, "%s/%s%s", cgroup_root, controllers, group);
        quota = fmin(quota, read_group_quota(directory, is_version2));
    }
    return quota;
}

double dt_read_cpu_quota(const char *membership_path, const char *cgroup_root)
{
    double quota = INFINITY;
    FILE *file = fopen(membership_path, "r");
    for (char line[PATH_SIZE / 2]; file && fgets(line, sizeof line, file);)
        quota = fmin(quota, read_hierarchy_quota(line, cgroup_root));
    if (file)
        (void)fclose(file);
    return quota;
}
