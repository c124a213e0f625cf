// Flow control: takes a ticket, and holds its owner until the entry may be written.
#ifndef DEVLOG_DETAIL_FLOW_CUH
#define DEVLOG_DETAIL_FLOW_CUH

#include "port.cuh"

namespace devlog::detail {

// Points at a channel, in the way that control_ref does at the block.
struct channel_ref {
    control_ref control;
    u32 index;

    DEVLOG_INLINE devlog_channel *operator->() const { return &control->channels[index]; }
};

// Positions wrap, so they are compared by their difference.
DEVLOG_INLINE int ahead(u32 a, u32 b) {
    return static_cast<int>(a - b);
}

// Widens a half of a recent ticket to 64 bits, and copies it to the ring.
template <bool Count>
DEVLOG_INLINE void widen(channel_ref channel, u32 recent) {
    u64 *near = Count ? &channel->near_count : &channel->near_position;
    u64 value = port::load(near);
    value += static_cast<u64>(static_cast<long long>(ahead(recent, static_cast<u32>(value))));
    port::store(near, value);
    port::send_whole(port::peek(&channel.control->words) + (Count ? 72U : 64U), value);
}

// Whether the drain thread has shown this same heartbeat for longer than writers will wait.
DEVLOG_INLINE bool timed_out(channel_ref channel, u32 beat) {
    const u32 now = static_cast<u32>(port::now_ns() >> 20);
    const u64 heard = port::load(&channel->heard);
    if (static_cast<u32>(heard >> 32) != beat)
        port::store(&channel->heard, u64{beat} << 32 | now);
    const int waited = static_cast<u32>(heard >> 32) == beat ? ahead(now, static_cast<u32>(heard)) : 0;
    return waited > static_cast<int>(DEVLOG_TIMEOUT_MS * 1000000U >> 20);
}

// How far past `end` the limit may move. It is negative while the writer has to wait.
DEVLOG_INLINE int room_after(channel_ref channel, u32 end, bool frozen) {
    // ORDER(reuse), paired with ORDER(free): the entry's stores depend on this load, so they can't precede it.
    const u64 drain = port::receive(at<u64>(port::peek(&channel.control->words)));
    int room = frozen ? -1 : ahead(static_cast<u32>(drain), end);
    if (room < 0)
        room = timed_out(channel, frozen ? 1U : static_cast<u32>(drain >> 32)) ? 0x7fffffff : -1;
    const int step = static_cast<int>(port::peek(&channel->step_units));
    return room < step ? room : step;
}

// The slow path, for an entry that ends past the limit. Returns false if the entry is to be dropped.
DEVLOG_INLINE bool make_room(channel_ref channel, u64 ticket, u32 end) {
    DEVLOG_ROLLED
    for (u32 turn = 1;; ++turn) {
        const u32 limit = port::load(&channel->limit);
        if (ahead(limit, end) >= 0)
            return true;
        const u32 when_full = port::load(&channel->when_full);
        if (when_full == DEVLOG_FULL_DROP)
            return false;

        // The entry that straddles the limit looks across the bus. The rest seldom do, in case its writer is gone.
        int room = -1;
        if (when_full == DEVLOG_FULL_OVERWRITE)
            room = 1 << 24;
        else if (ahead(limit, static_cast<u32>(ticket)) >= 0 || turn % 256U == 0)
            room = room_after(channel, end, when_full == DEVLOG_FULL_FROZEN);

        if (room < 0) {
            // A nanosecond for each unit still to be drained is faster than any drain.
            port::nap(end - limit < 65536U ? end - limit : 65536U);
        } else if (port::compare_and_swap(&channel->limit, limit, end + static_cast<u32>(room)) == limit) {
            // Both halves of a ticket wrap in seconds, but by far less than that between two moves of the limit.
            widen<false>(channel, static_cast<u32>(ticket));
            widen<true>(channel, static_cast<u32>(ticket >> 32));
        }
    }
}

// Keeps what the log holds now: later writers wait, until the context dies or their patience ends.
DEVLOG_INLINE void freeze(channel_ref channel) {
    const u32 head = static_cast<u32>(port::load(&channel->ticket));
    port::store(&channel->when_full, u32{DEVLOG_FULL_FROZEN});
    if (ahead(port::load(&channel->limit), head) > 0)
        port::store(&channel->limit, head);
}

} // namespace devlog::detail

#endif
