// Counts the threads that reach a DEVLOG_ONCE or a DEVLOG_EVERY, and chooses those that record it.
//
// The count is the tally of a second site, which has no arguments. So it can be found before any argument is evaluated,
// and all the instances of a template share it.
#ifndef DEVLOG_DETAIL_COUNTER_CUH
#define DEVLOG_DETAIL_COUNTER_CUH

#include "../level.h"
#include "site.cuh"

namespace devlog::detail {

struct only_once {};

// Computes number % period without a 64-bit division, which would be a call.
DEVLOG_INLINE u32 remainder_of(u64 number, u32 period) {
    if (number >> 32 == 0)
        return static_cast<u32>(number) % period;
    u64 rest = static_cast<u32>(number >> 32) % period;
    DEVLOG_ROLLED
    for (u32 bit = 32; bit-- > 0;) {
        rest = rest << 1 | (number >> bit & 1U);
        rest -= rest >= period ? period : 0U;
    }
    return static_cast<u32>(rest);
}

// Counts this thread, and returns whether its number, from 0, is a multiple of `period`. A period of 0 never repeats.
DEVLOG_OUTLINE_ON_HOST bool count_arrival(u64 *tally, u32 site, u32 period) {
    u32 lanes = port::active_lanes();
    if (!port::all_equal(lanes, site) || !port::all_equal(lanes, period))
        lanes = 1U << port::lane();
    const u32 rank = port::count_bits(lanes & port::lanes_below());
    if (period == 0)
        return rank == 0 && port::add(tally, 1) == 0;
    const u32 phase = rank == 0 ? remainder_of(port::add(tally, port::count_bits(lanes)), period) : 0U;
    return (port::from_first(lanes, phase) + rank) % period == 0;
}

template <u64 Function, class Source, class Period>
DEVLOG_INLINE bool is_due(Source, const char *function, [[maybe_unused]] Period period) {
    static_assert(same<Period, only_once> || is_integer<Period> || __is_enum(Period),
                  "devlog: DEVLOG_EVERY takes an integer first, as in DEVLOG_EVERY(1000, \"step %d\", k)");
    const control_ref control = port::control();
    const u32 site = site_of<DEVLOG_SITE_COUNTER, DEVLOG_LEVEL_INFO, Function, Source>(control, function, indices<>{});
    if (site == 0)
        return false;
    u64 *tally = tally_of(control, site);
    if constexpr (is_integer<Period> || __is_enum(Period)) {
        constexpr u64 longest = 1U << 31;
        const u64 wanted = period > Period{} ? static_cast<u64>(period) : 1U;
        return count_arrival(tally, site, static_cast<u32>(wanted < longest ? wanted : longest));
    } else {
        // An old value from the cache only costs an atomic.
        return port::scan(tally) == 0 && count_arrival(tally, site, 0);
    }
}

} // namespace devlog::detail

#endif
