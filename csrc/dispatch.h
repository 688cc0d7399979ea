/* The choice of instruction set. Meson compiles each kernel unit once per set, into a table of functions
 * named fg_<unit>_<set>. */
#pragma once

#include "base/common.h"

#if defined(__x86_64__)
#define FG_EACH_ISA(apply, unit) apply(unit, baseline), apply(unit, avx2), apply(unit, avx512)
#else
#define FG_EACH_ISA(apply, unit) apply(unit, baseline)
#endif

/* Sets are numbered from the lowest. */
int fg_isa_count(void); /* how many this CPU runs */
const char *fg_isa_name(int isa);
int fg_get_isa(void);
void fg_set_isa(int isa);

#define FG_TABLE_NAME(unit, isa) fg_##unit##_##isa
#define FG_TABLE_ADDRESS(unit, isa) &fg_##unit##_##isa

/* Defines `const type *fg_<unit>(void)`, which returns the table for the set in use. */
#define FG_DISPATCH(type, unit)                                                                                        \
    extern const type FG_EACH_ISA(FG_TABLE_NAME, unit);                                                                \
    static inline const type *fg_##unit(void)                                                                          \
    {                                                                                                                  \
        static const type *const tables[] = {FG_EACH_ISA(FG_TABLE_ADDRESS, unit)};                                     \
        return tables[fg_get_isa()];                                                                                   \
    }
