#include "dispatch.h"

static int chosen;

#if defined(__x86_64__)
static const char *const names[] = {"sse2", "avx2", "avx512"};

int fg_isa_count(void)
{
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
                __builtin_cpu_supports("bmi2");
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return 1 + avx2 + (avx2 && avx512);
}
#else
#if defined(__aarch64__)
static const char *const names[] = {"neon"};
#else
static const char *const names[] = {"baseline"};
#endif

int fg_isa_count(void) { return 1; }
#endif

const char *fg_isa_name(int isa) { return names[isa]; }
int fg_get_isa(void) { return chosen; }
void fg_set_isa(int isa) { chosen = (int)fg_clamp(isa, 0, fg_isa_count() - 1); }
