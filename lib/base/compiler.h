/* The extensions of gcc and clang that the library relies on. */
#ifndef DT_BASE_COMPILER_H
#define DT_BASE_COMPILER_H

#include <stdint.h>

/* For a function that is specialized by constant arguments. */
#define DT_INLINE static inline __attribute__((always_inline))
#define DT_NOINLINE __attribute__((noinline))
#define DT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define DT_PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))

/*
 * Also compiles a function for AVX2, selected at load time. Disabled under TSan, which is not yet
 * initialized then, and under clang, which exports the resolver even of a static function.
 */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
#define DT_VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define DT_VECTORIZED
#endif

/*
 * Defines the parallel task `name`, which calls the DT_INLINE function(job, index). The function is
 * compiled a second time for AVX2, by clang too, and gives the same results.
 */
#ifdef __x86_64__
#define DT_DEFINE_VECTORIZED_TASK(name, function)                                        \
    __attribute__((target("avx2"))) static void name##_avx2(void *job, size_t index)     \
    {                                                                                    \
        function(job, index);                                                            \
    }                                                                                    \
    static void name(void *job, size_t index, unsigned worker)                           \
    {                                                                                    \
        (void)worker;                                                                    \
        __builtin_cpu_supports("avx2") ? name##_avx2(job, index) : function(job, index); \
    }
#else
#define DT_DEFINE_VECTORIZED_TASK(name, function)              \
    static void name(void *job, size_t index, unsigned worker) \
    {                                                          \
        (void)worker;                                          \
        function(job, index);                                  \
    }
#endif

/* In bytes. Data that different threads write should not share a line. */
#define DT_CACHE_LINE 64

#define DT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define DT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define DT_MAX(a, b) ((a) > (b) ? (a) : (b))

/* At least 1. */
static inline int dt_bit_length(uint64_t value)
{
    return 64 - __builtin_clzll(value | 1);
}

__extension__ typedef __int128 dt_int128;
__extension__ typedef unsigned __int128 dt_uint128;

#endif
