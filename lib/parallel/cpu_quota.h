/* The CPU limit of a Linux control group, as Docker's --cpus and Kubernetes set it. */
#ifndef DT_PARALLEL_CPU_QUOTA_H
#define DT_PARALLEL_CPU_QUOTA_H

/*
 * The lowest quota of a process's cgroup (v1 or v2) and its ancestors, in CPUs and rounded up;
 * INFINITY if there is none. The arguments are normally /proc/self/cgroup and /sys/fs/cgroup.
 */
double dt_read_cpu_quota(const char *membership_path, const char *cgroup_root);

#endif
