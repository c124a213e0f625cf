// Records a failed assertion or expectation: counts it by site, and keeps the values of the first few.
#ifndef DEVLOG_DETAIL_FAILURE_CUH
#define DEVLOG_DETAIL_FAILURE_CUH

#include "../level.h"
#include "writer.cuh"

namespace devlog::detail {

// Counts this thread's failure, and returns whether it is one of the first few, whose values are kept.
DEVLOG_INLINE bool count_failure(control_ref control, u32 site) {
    u32 lanes = port::active_lanes();
    if (!port::all_equal(lanes, site))
        lanes = 1U << port::lane();
    const u32 rank = port::count_bits(lanes & port::lanes_below());
    u32 earlier = 0;
    if (rank == 0) {
        u64 *counter = tally_of(control, site);
        const u64 tally = port::add(counter, port::count_bits(lanes));
        port::send_whole(site_address(control, site), tally + port::count_bits(lanes));
        const u64 untaken = tally - port::load(taken_of(counter, site));
        earlier = untaken < DEVLOG_KEPT_FAILURES ? static_cast<u32>(untaken) : DEVLOG_KEPT_FAILURES;
    }
    return port::from_first(lanes, earlier) + rank < DEVLOG_KEPT_FAILURES;
}

// Writes an entry that holds this lane's record alone.
template <class Payload>
DEVLOG_INLINE void write_own_entry(channel_ref channel, u32 site, const Payload &values) {
    constexpr u32 units = devlog_entry_units(1, Payload::word_count * 4U);
    seat mine(site, false);
    const u64 ticket = take_ticket(channel, 1, site != 0 ? units : 0U, port::lanes_below() >> 31);
    if (site == 0 || !make_room(channel, ticket, static_cast<u32>(ticket) + units, mine))
        return;
    const u64 entry = port::peek(&channel->data) + offset_of(ticket, port::peek(&channel->unit_mask));
    send_columns(entry + devlog_body_offset(1), 1, 0, values);
    u32 check = port::afresh(lane_check(0, values));
    mine = seat(site, needs_extension(channel.control));
    mine.take(0);
    if (mine.wide()) {
        const quad more = extension(channel.control);
        send_quad(entry + 32U, more);
        check += fold_quad(more);
    }
    const quad when = stamp(mine);
    send_quad(entry + 16U, when);
    send_quad(entry, seal(ticket, port::lanes_below() + 1U, mine.site(), check + fold_quad(when)));
}

// Writes the failures of the lanes that are here. At most four of a site's failures are ever written, so the lanes take
// turns. That needs less code and fewer registers than writing together, and a kernel pays for both even if none fails.
template <bool Fatal, class Payload>
DEVLOG_INLINE void write_failures(channel_ref channel, u32 site, const Payload &values) {
    if constexpr (Payload::string_count > 0) {
        write_groups(channel, site, values);
    } else {
        give_way(channel);
        const u32 lanes = port::active_lanes();
        u32 rest = lanes;
        DEVLOG_ROLLED
        for (; (rest & port::lanes_below()) != 0; rest &= rest - 1U)
            port::meet(rest);
        write_own_entry(channel, site, values);
        port::meet(rest);
        // The first lane of a failed assertion must not stop the kernel before the others have had their turns.
        if constexpr (Fatal)
            port::meet(lanes);
    }
}

template <bool Fatal, class Payload>
DEVLOG_INLINE void record_failure(control_ref control, u32 site, const Payload &values) {
    const channel_ref log{control, DEVLOG_CHANNEL_LOG};
    if (count_failure(control, Fatal && site == 0 ? DEVLOG_SITE_NONE_FATAL : site)) {
        // The record goes first to the kept channel, where no flood can reach it, and then to its place in the log.
        if constexpr (!Fatal || calls_writer) {
            // A loop would make ptxas yield (see port::scan), and the other lanes often go on to the very fault that
            // the expectation foresaw. In a called writer, it would also take two more registers.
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

// The macros put this after the last argument, so that they can pass on a list that may be empty.
struct end_of_arguments {};

template <bool Fatal>
struct failure_action {
    template <class Payload>
    static DEVLOG_INLINE void run(u32 site, const Payload &values) {
        record_failure<Fatal>(port::control(), site, values);
    }
};

template <u32 Kind, u64 Function, class Source, class... Args>
DEVLOG_INLINE void fail_with(const char *function, Args... args) {
    using checked = arguments<Source, Args...>;
    const u32 site =
        site_of<Kind, DEVLOG_LEVEL_ERROR, Function, Source>(port::control(), function, typename checked::types{});
    perform<failure_action<Kind == DEVLOG_SITE_ASSERT>>(site, checked::gather(args...));
}

// Drops the end marker, by moving the other arguments behind it one at a time.
template <u32 Kind, u64 Function, class Source, class First, class... Rest>
DEVLOG_INLINE void fail_rotating(const char *function, [[maybe_unused]] First first, Rest... rest) {
    if constexpr (same<First, end_of_arguments>)
        fail_with<Kind, Function, Source>(function, rest...);
    else
        fail_rotating<Kind, Function, Source>(function, rest..., first);
}

template <u32 Kind, u64 Function, class Source, class Format, class... Args>
DEVLOG_INLINE void fail(Source, const char *function, Format, Args... args) {
    if constexpr (same<Format, end_of_arguments>)
        fail_with<Kind, Function, Source>(function);
    else
        fail_rotating<Kind, Function, Source>(function, args...);
}

} // namespace devlog::detail

#endif
