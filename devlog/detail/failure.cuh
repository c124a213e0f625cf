// Records a failed assertion or expectation: counts it by site, and keeps the values of the first few.
#ifndef DEVLOG_DETAIL_FAILURE_CUH
#define DEVLOG_DETAIL_FAILURE_CUH

#include "../level.h"
#include "item.cuh"

namespace devlog::detail {

DEVLOG_INLINE bool grid_is_one_warp() {
    const triple grid = port::grid_size();
    const triple size = port::block_size();
    return (grid.x | grid.y | grid.z) == 1U && size.x * size.y * size.z <= 32U;
}

// Counts this thread's failure, and returns its number among the site's samples. A failure keeps its values only if
// that number is below DEVLOG_KEPT_FAILURES. Of the lanes that fail together only the first is a sample, so that
// samples come from different warps. In a grid of one warp, every lane is a sample unless `OnlyFirst`.
template <bool OnlyFirst>
DEVLOG_OUTLINE_ON_HOST u32 count_failure(control_ref control, u32 site) {
    u32 lanes = port::active_lanes();
    if (!port::all_equal(lanes, site))
        lanes = 1U << port::lane();
    const u32 rank = port::count_bits(lanes & port::lanes_below());
    const u32 samples = !OnlyFirst && grid_is_one_warp() ? port::count_bits(lanes) : 1U;
    u32 earlier = 0;
    if (rank == 0) {
        u64 *counter = tally_of(control, site);
        const u64 added = u64{samples} << DEVLOG_SAMPLE_SHIFT | port::count_bits(lanes);
        const u64 tally = port::add(counter, added);
        port::send_whole(site_address(control, site), tally + added);
        // The count of samples wraps, but not before the count of failures shows that the first few are past.
        const u64 untaken = tally - port::load(taken_of(counter, site));
        earlier = (untaken & DEVLOG_FAILURES_MASK) < DEVLOG_KEPT_FAILURES * 32U
                      ? static_cast<u32>(untaken >> DEVLOG_SAMPLE_SHIFT)
                      : DEVLOG_KEPT_FAILURES;
    }
    return port::from_first(lanes, earlier) + (rank < samples ? rank : DEVLOG_KEPT_FAILURES);
}

// Writes the failures of the lanes that are here. They take turns, which needs less code and fewer registers than
// writing together, and a kernel pays for both even if none fails. The first lane of a failed assertion must not stop
// the kernel before the others have had their turns.
template <bool Fatal, class Values>
DEVLOG_INLINE void write_failures(channel_ref channel, u32 site, const Values &values) {
    if constexpr (Values::is_item || Values::string_count == 0)
        write_in_turns<Fatal>(channel, site, values);
    else
        write_groups(channel, site, values);
}

template <bool Fatal, class Payload>
DEVLOG_OUTLINE_ON_HOST void record_failure(control_ref control, u32 site, const Payload &values) {
    const channel_ref log{control, DEVLOG_CHANNEL_LOG};
    // Only the first sample of an item goes to the kept channel, so a second lane could stop the kernel before then.
    constexpr bool only_first = Fatal && Payload::is_item;
    const u32 sample = count_failure<only_first>(control, Fatal && site == 0 ? DEVLOG_SITE_NONE_FATAL : site);
    if (sample < DEVLOG_KEPT_FAILURES) {
        // The record goes first to the kept channel, where no flood can reach it, and then to its place in the log.
        // That channel is small, so of items it takes only the first.
        if constexpr (!Fatal || calls_writer || Payload::is_item) {
            // A loop would make ptxas yield (see port::scan), and the other lanes often go on to the very fault that
            // the expectation foresaw. In a called writer, it would also take two more registers.
            if (!Payload::is_item || sample == 0)
                write_failures<Fatal>({control, DEVLOG_CHANNEL_KEPT}, site, values);
            write_failures<Fatal>(log, site, values);
        } else {
            DEVLOG_ROLLED
            for (channel_ref channel{control, DEVLOG_CHANNEL_KEPT}; channel.index <= log.index; ++channel.index)
                write_failures<Fatal>(channel, site, values);
        }
        if constexpr (Fatal) {
            // ORDER(last words): the records are on their way before any thread may stop the kernel.
            port::fence();
            // Other warps may be writing their samples. They get time to finish, unless a flood could overwrite these.
            if (port::load(&log->when_full) == DEVLOG_FULL_WAIT)
                port::nap(50000);
            freeze(log);
        }
    } else if constexpr (Fatal) {
        // Stopping now could kill the threads that are recording their values. So this one waits until they freeze the
        // log, for longer than they can be kept waiting for room.
        DEVLOG_ROLLED
        for (u32 turn = 0; turn < 20U * DEVLOG_TIMEOUT_MS && port::load(&log->when_full) != DEVLOG_FULL_FROZEN; ++turn)
            port::nap(100000);
    }
}

// Whether a failed assertion is recorded in the ring. Where it could not be printed instead, it is recorded even after
// logging has stopped, since the ring is still there for a report to read.
DEVLOG_INLINE bool records_assertions() {
    if constexpr (port::can_print)
        return started();
    else
        return port::control() != nullptr;
}

// Prints an assertion that no ring will hold. The arguments of its message are not evaluated.
template <class Source>
DEVLOG_INLINE void fail_unrecorded(Source, const char *function) {
    constexpr source_text text = Source::text();
    constexpr u32 file_size = name_key(text.bytes) & 0xffffU;
    port::print_assertion(text.bytes + file_size, text.bytes, text.line, function);
}

template <bool Fatal>
struct failure_action {
    template <class Payload>
    static DEVLOG_INLINE void run(u32 site, const Payload &values) {
        record_failure<Fatal>(port::control(), site, values);
    }
};

template <u32 Kind, u64 Function, class Source, class Tuple, u32... Index>
DEVLOG_INLINE void fail_with(const char *function, const Tuple &all, indices<Index...>) {
    using checked = arguments<Source, decltype(nth<Index>(all))...>;
    const u32 site = site_of<Kind, DEVLOG_LEVEL_ERROR, Function, typename checked::source>(port::control(), function,
                                                                                           typename checked::types{});
    perform<failure_action<Kind == DEVLOG_SITE_ASSERT>>(site, checked::gather(all));
}

// The macros put "" after the last argument, so that they can pass on a list that may be empty. It serves as the format
// if there is none, and otherwise it is left out here.
template <u32 Kind, u64 Function, class Source, class... Args>
DEVLOG_INLINE void fail(Source, const char *function, const held<Args...> &args) {
    constexpr u32 count = sizeof...(Args) > 0 ? sizeof...(Args) - 1U : 0U;
    fail_with<Kind, Function, Source>(function, args.values, typename count_to<count>::type{});
}

} // namespace devlog::detail

#endif
