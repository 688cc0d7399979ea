/* Ctrl-C without a signal handler: long loops ask the host now and then, and unwind with a status. */
#pragma once

#include "base/common.h"

/* `poll` runs the host's signal handlers and tells whether one raised. Only `main_thread` ever calls it. */
void fg_set_interrupt_poll(int (*poll)(void), uintptr_t main_thread);

/* Whether the caller should stop. It costs one clock read on the main thread and is false on any other. */
bool fg_interrupted(void);

/* Monotonic time. */
int64_t fg_nanoseconds(void);
