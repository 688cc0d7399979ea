#include "base/interrupt.h"

#include <pthread.h>
#include <time.h>

/* A poll takes the GIL, which can mean a wait of 5 ms behind another thread. */
enum { POLL_EVERY_NS = 60 * 1000 * 1000 };

static int (*host_poll)(void);
static uintptr_t polling_thread;
static int64_t next_poll;

static void adopt_child(void) { polling_thread = (uintptr_t)pthread_self(); }

void fg_set_interrupt_poll(int (*poll)(void), uintptr_t main_thread)
{
    host_poll = poll;
    polling_thread = main_thread;
    pthread_atfork(NULL, NULL, adopt_child);
}

int64_t fg_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

bool fg_interrupted(void)
{
    if ((uintptr_t)pthread_self() != polling_thread || fg_nanoseconds() < next_poll)
        return false;
    /* After a yes the deadline stays in the past, so every enclosing loop hears the same answer. */
    bool raised = host_poll();
    next_poll = raised ? 0 : fg_nanoseconds() + POLL_EVERY_NS;
    return raised;
}
