#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/interrupt.h"

/* Long enough to bridge the gap between two passes of a solver, short enough not to starve other pools. */
enum { SPIN_NS = 200 * 1000 };

/* `door` holds OPEN while helpers may join the current job, plus the number that are inside. The caller
 * waits only for those, so a helper that wakes late delays nobody. */
enum { OPEN = 1 << 30 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    atomic_bool busy;
    int started;
    fg_task task;
    void *context;
    int64_t count;
    atomic_int workers, sleepers;
    _Alignas(64) atomic_uint generation;
    atomic_int door;
    _Alignas(64) _Atomic int64_t next;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

static atomic_int thread_limit = 1;

int fastgd_get_num_threads(void) { return thread_limit; }
void fastgd_set_num_threads(int threads) { thread_limit = (int)fg_clamp(threads, 1, FG_MAX_THREADS); }
int fg_workers(int64_t tasks) { return (int)fg_clamp(tasks, 1, thread_limit); }

/* Spins politely: with more threads than cores, the one being waited for may need this core. */
static void relax(unsigned turn)
{
    if (turn % 256 == 255)
        sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static unsigned await_job(unsigned seen, bool spin)
{
    int64_t deadline = fg_nanoseconds() + SPIN_NS;
    for (unsigned turn = 0; spin && pool.generation == seen; turn++) {
        relax(turn);
        spin = turn % 64 || fg_nanoseconds() < deadline;
    }
    if (pool.generation == seen) {
        pthread_mutex_lock(&pool.lock);
        pool.sleepers++;
        while (pool.generation == seen)
            pthread_cond_wait(&pool.wake, &pool.lock);
        pool.sleepers--;
        pthread_mutex_unlock(&pool.lock);
    }
    return pool.generation;
}

static bool enter(void)
{
    for (int door = pool.door; door & OPEN;)
        if (atomic_compare_exchange_weak(&pool.door, &door, door + 1))
            return true;
    return false;
}

static void *helper(void *argument)
{
    int worker = (int)(intptr_t)argument;
    for (unsigned seen = pool.generation - 1;;) {
        seen = await_job(seen, worker < pool.workers);
        if (!enter())
            continue;
        if (worker < pool.workers)
            for (int64_t i; (i = pool.next++) < pool.count;)
                pool.task(pool.context, i, worker);
        pool.door--;
    }
    return NULL;
}

/* A child of fork has the pool's memory and none of its threads. */
static void forget_helpers(void)
{
    pthread_mutex_init(&pool.lock, NULL);
    pthread_cond_init(&pool.wake, NULL);
    pool.started = 0;
    pool.sleepers = 0;
    pool.door = 0;
    pool.busy = false;
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_helpers); }

/* Helpers block every signal, which leaves them to the host's threads. If one cannot start, the rest do
 * its share. */
static void start_helpers(int wanted)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pthread_t thread; pool.started < wanted; pool.started++) {
        if (pthread_create(&thread, NULL, helper, (void *)(intptr_t)(pool.started + 1)))
            break;
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static fg_status run_alone(int64_t count, fg_task task, void *context)
{
    for (int64_t i = 0; i < count; i++) {
        if (i && fg_interrupted())
            return FG_INTERRUPTED;
        task(context, i, 0);
    }
    return FG_OK;
}

fg_status fg_parallel_for(int64_t count, int workers, fg_task task, void *context)
{
    if (count < 2 || workers < 2 || atomic_exchange(&pool.busy, true))
        return run_alone(count, task, context);

    pool.task = task;
    pool.context = context;
    pool.count = count;
    pool.workers = workers;
    pool.next = 0;
    pool.door = OPEN;
    pool.generation++;
    if (pool.started < workers - 1)
        start_helpers(workers - 1);
    if (pool.sleepers) {
        pthread_mutex_lock(&pool.lock);
        pthread_cond_broadcast(&pool.wake);
        pthread_mutex_unlock(&pool.lock);
    }

    fg_status status = FG_OK;
    for (int64_t i; (i = pool.next++) < count;) {
        task(context, i, 0);
        if (fg_interrupted()) {
            pool.next = count;
            status = FG_INTERRUPTED;
        }
    }
    pool.door -= OPEN;
    for (unsigned turn = 0; pool.door; turn++)
        relax(turn);
    pool.busy = false;
    return status;
}
