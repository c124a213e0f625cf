/* Layout 1 is compiled into users' binaries, so these numbers hold for as long as the library serves it. */
#include <devlog/detail/layout.h>
#include <devlog/devlog.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define AT(type, member, offset) assert_int_equal(offsetof(struct type, member), offset)

static void the_layout_that_binaries_hold_has_not_moved(void **state) {
    (void)state;
    AT(devlog_control, level, 0);
    AT(devlog_control, filtered, 4);
    AT(devlog_control, warp_slots, 8);
    AT(devlog_control, words, 16);
    AT(devlog_control, sites, 24);
    AT(devlog_control, warps, 32);
    AT(devlog_control, depths, 40);
    AT(devlog_control, filter, 48);
    AT(devlog_control, channels, 256);
    AT(devlog_control, tags, 1024);
    AT(devlog_control, site_cache, 3200);
    AT(devlog_control, site_owners, 68736);
    AT(devlog_control, tallies, 101504);
    AT(devlog_control, taken, 134272);
    AT(devlog_channel, data, 0);
    AT(devlog_channel, unit_mask, 8);
    AT(devlog_channel, step_units, 12);
    AT(devlog_channel, ticket, 128);
    AT(devlog_channel, limit, 256);
    AT(devlog_channel, when_full, 260);
    AT(devlog_channel, heard, 264);
    AT(devlog_channel, near_position, 272);
    AT(devlog_channel, near_count, 280);
    AT(devlog_ring_words, drain, 0);
    AT(devlog_ring_words, near_position, 64);
    AT(devlog_ring_words, near_count, 72);
    AT(devlog_ring_words, sites_full, 80);
    AT(devlog_tag, shape, 0);
    AT(devlog_tag, low, 4);
    AT(devlog_tag, high, 8);
    AT(devlog_tag, used, 12);
    AT(devlog_binding_words, control, 0);
    AT(devlog_binding_words, layout, 8);
    AT(devlog_binding_words, warp_slots, 16);
    AT(devlog_binding_words, warps_per_sm, 20);
    AT(devlog_module, layout, 0);
    AT(devlog_module, locate, 8);
    AT(devlog_launch_call, function, 0);
    AT(devlog_launch_call, name, 8);
    AT(devlog_launch_call, stream, 16);
    AT(devlog_launch_call, grid, 24);
    AT(devlog_launch_call, block, 36);
    AT(devlog_launch_call, shared_bytes, 48);
    AT(devlog_launch_call, launch, 56);
    AT(devlog_launch_call, context, 64);
    AT(devlog_library, control, 0);
    AT(devlog_library, thread_id, 8);
    AT(devlog_library, thread_slot, 16);
    AT(devlog_library, launch, 24);
    AT(devlog_library, before_abort, 32);
    AT(devlog_library, remove_module, 40);
    AT(devlog_options, size, 0);
    AT(devlog_options, output, 8);
    AT(devlog_options, level, 12);
    AT(devlog_options, on_full, 16);
    AT(devlog_options, stall_ms, 20);
    AT(devlog_options, ring_bytes, 24);
    AT(devlog_options, file, 32);
    AT(devlog_options, filter, 40);
    AT(devlog_options, dir, 48);
    AT(devlog_options, callback, 56);
    AT(devlog_options, user, 64);
    assert_int_equal(devlog_shape_key(1, 2, 3, 4, 5, 6), 0x8ae27c4b);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_layout_that_binaries_hold_has_not_moved)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
