/* A GPU's clock that the first measurement missed. */
#include "base/clock.h"
#include "context/calibrate.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define NOW_NS (1800000000 * NS_PER_S)

/* For an entry that is seen 1 ms after its place was empty. */
static int64_t correction_for(const struct context *context, struct drift *drift, int64_t time_ns) {
    return calibrate_follow(context, drift, time_ns, time_ns, NOW_NS - NS_PER_MS, NOW_NS);
}

static void the_first_entry_sets_the_clock_and_one_late_entry_does_not(void **state) {
    (void)state;
    struct context context = {0};
    struct drift drift = {0};
    struct problem problem;
    assert_true(store_create(&context.store, &(struct store_plan){.data_bytes = RING_MIN_BYTES}, -1, "gpu", &problem));
    assert_int_equal(correction_for(&context, &drift, NOW_NS - 60 * NS_PER_S), 60 * NS_PER_S);
    assert_int_equal(correction_for(&context, &drift, NOW_NS - NS_PER_S), 0);
    store_discard(&context.store, -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_first_entry_sets_the_clock_and_one_late_entry_does_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
