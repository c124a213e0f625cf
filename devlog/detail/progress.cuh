// Adds to a statement's progress bar, and writes a record when the bar crosses a step.
#ifndef DEVLOG_DETAIL_PROGRESS_CUH
#define DEVLOG_DETAIL_PROGRESS_CUH

#include "../level.h"
#include "writer.cuh"

namespace devlog::detail {

constexpr u64 one_round = u64{1} << DEVLOG_ROUND_SHIFT;
constexpr u64 largest_total = one_round >> 2; // This leaves room for what is added while a round is ending.

// Adds `amount`. Returns the counter as it should be recorded, or 0 if no step was crossed.
DEVLOG_INLINE u64 advance_bar(u64 *tally, u64 amount, u64 total) {
    u64 counter = port::add(tally, amount) + amount;
    const u64 done = counter % one_round;
    if (done < total) {
        // A bar has 256 to 512 steps. Their size is a power of two, because a 64-bit division would be a call.
        const u32 zeros = port::leading_zeros(total);
        const u32 shift = zeros < 55U ? 55U - zeros : 0U;
        return ((done - amount) ^ done) >> shift != 0 ? counter : 0;
    }
    // Whoever takes a total off the counter has ended that round. A warp can't have added more than 32 of them.
    u64 ended = 0;
    DEVLOG_ROLLED
    for (u32 rounds = 0; rounds < 32U && counter % one_round >= total;) {
        const u64 seen = port::compare_and_swap(tally, counter, counter + one_round - total);
        if (seen == counter) {
            ended = counter - counter % one_round + total;
            ++rounds;
        }
        counter = seen == counter ? counter + one_round - total : seen;
    }
    return ended;
}

DEVLOG_OUTLINE_ON_HOST void add_progress(control_ref control, u32 site, u64 amount, u64 total) {
    if (site == 0 || total - 1U >= largest_total)
        return;
    u32 lanes = port::active_lanes();
    if (!port::all_equal(lanes, site))
        lanes = 1U << port::lane();
    amount = amount < total ? amount : total;
    amount = port::reduce<false>(lanes, static_cast<u32>(amount) & 0xffffffU) +
             (u64{port::reduce<false>(lanes, static_cast<u32>(amount >> 24))} << 24);
    if ((lanes & port::lanes_below()) != 0)
        return;
    const u64 counter = advance_bar(tally_of(control, site), amount, total);
    if (counter == 0)
        return;

    // The site keeps a copy of the counter, so that a flood of records can't hide how far the bar had come.
    port::send_whole(site_address(control, site) + 8U, total);
    port::send_whole(site_address(control, site), counter);
    const u64 done = counter % one_round;
    payload<5, 0> values{};
    values.words[0] = static_cast<u32>(done);
    values.words[1] = static_cast<u32>(done >> 32);
    values.words[2] = static_cast<u32>(total);
    values.words[3] = static_cast<u32>(total >> 32);
    values.words[4] = static_cast<u32>(counter >> DEVLOG_ROUND_SHIFT);
    write_records(control, site, values);
}

// Its values are the halves of the amount, and then those of the total.
struct progress_action {
    static DEVLOG_INLINE void run(u32 site, const payload<4, 0> &values) {
        add_progress(port::control(), site, u64{values.words[1]} << 32 | values.words[0],
                     u64{values.words[3]} << 32 | values.words[2]);
    }
};

template <u64 Function, class Source, class Amount, class Total>
DEVLOG_INLINE void progress(Source, const char *function, Amount amount, Total total) {
    static_assert((is_integer<Amount> || __is_enum(Amount)) && (is_integer<Total> || __is_enum(Total)),
                  "devlog: a bar's amount and total must be integers");
    constexpr u32 count = DEVLOG_SCALAR_U64 | 1U << DEVLOG_TYPE_SHIFT;
    constexpr u32 round = DEVLOG_SCALAR_U32 | 1U << DEVLOG_TYPE_SHIFT;
    const u64 added = amount > Amount{} ? static_cast<u64>(amount) : 0;
    const u64 whole = static_cast<u64>(total);
    perform<progress_action>(site_of<DEVLOG_SITE_PROGRESS, DEVLOG_LEVEL_INFO, Function, Source>(
                                 port::control(), function, indices<count, count, round>{}),
                             payload<4, 0>{{static_cast<u32>(added), static_cast<u32>(added >> 32),
                                            static_cast<u32>(whole), static_cast<u32>(whole >> 32)},
                                           {},
                                           {}});
}

} // namespace devlog::detail

#endif
