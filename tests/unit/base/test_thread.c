/* What the library can tell of the driver's threads. */
#include "base/clock.h"
#include "base/thread.h"

#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

static int work[2];

/* It waits in read for its first byte, and in poll for its second. */
static void *act_as_driver(void *unused) {
    char byte;
    if (read(work[0], &byte, 1) == 1)
        poll(&(struct pollfd){work[0], POLLIN, 0}, 1, 30000);
    return unused;
}

static void a_drivers_thread_is_idle_only_while_it_is_in_poll(void **state) {
    (void)state;
    if (access("/proc/self/syscall", R_OK) != 0)
        skip();
    pthread_t thread;
    assert_int_equal(pipe(work), 0);
    assert_int_equal(thread_start(&thread, "cuda-EvtHandlr", act_as_driver, NULL), 0);
    clock_sleep_ns(20 * NS_PER_MS);
    assert_int_equal(thread_count_idle_drivers(), 0);
    assert_int_equal(write(work[1], "", 1), 1);
    for (const int64_t deadline_ns = clock_steady_ns() + 10 * NS_PER_S; thread_count_idle_drivers() != 1;)
        assert_true(clock_steady_ns() < deadline_ns);
    assert_int_equal(write(work[1], "", 1), 1);
    pthread_join(thread, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_drivers_thread_is_idle_only_while_it_is_in_poll)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
