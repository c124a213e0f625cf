// Holds a writer back until there is room for its entry. docs/protocol.md explains this under "Flow control".
#ifndef DEVLOG_DETAIL_FLOW_CUH
#define DEVLOG_DETAIL_FLOW_CUH

#include "port.cuh"

namespace devlog::detail {

// Points at a channel. Like control_ref, it keeps the compiler from holding the addresses of its words in registers.
struct channel_ref {
    control_ref control;
    u32 index;

    DEVLOG_INLINE devlog_channel *operator->() const { return &control->channels[index]; }
};

// How far position `a` is ahead of `b`. Positions wrap, so only their difference has meaning.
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
    port::send_whole(port::peek(&channel.control->words) + (Count ? near_count_offset : near_position_offset), value);
}

// Whether writers have waited DEVLOG_TIMEOUT_MS, between them, with the drain thread's heartbeat stuck at `beat`.
//
// Times are in ticks of 2^20 ns. A long gap between two looks adds only a little, because the writers were not running
// either: after SIGSTOP and SIGCONT, the drain thread has had no chance to beat. Writers race to store the word, but
// each stores a consistent whole, so a race only loses a little of the wait. The heartbeat is stored inverted, so that
// a new word of zeros matches none.
DEVLOG_INLINE bool timed_out(channel_ref channel, u32 beat) {
    constexpr u32 timeout = DEVLOG_TIMEOUT_MS * 1000000U >> 20;
    constexpr int longest_gap = 64;
    const u64 stall = port::load(&channel->stall);
    const u32 now = static_cast<u32>(port::now_ns() >> 20) << 12;
    const int gap = ahead(now, static_cast<u32>(stall) << 12) >> 12;
    u32 waited = static_cast<u32>(stall) >> 20;
    if (waited <= timeout && gap > 0)
        waited += static_cast<u32>(gap < longest_gap ? gap : longest_gap);
    waited = static_cast<u32>(stall >> 32) == ~beat ? waited : 0U;
    port::store(&channel->stall, u64{~beat} << 32 | waited << 20 | now >> 12);
    return waited > timeout;
}

constexpr int unbounded_room = 1 << 24; // Readers rely on the limit never moving further than this at a time.

// How far past `end` the limit may move, or a negative number while the writer has to wait. With Timed, a drain thread
// that has stood still for too long no longer holds the writer back.
template <bool Timed>
DEVLOG_INLINE int room_after(channel_ref channel, u32 end, bool ask_drain) {
    const u32 when_full = port::load(&channel->when_full);
    if (when_full == DEVLOG_FULL_OVERWRITE)
        return unbounded_room;
    if (!ask_drain)
        return -1;
    // ORDER(reuse), paired with ORDER(free): the entry's stores depend on this load, so they can't precede it.
    const u64 drain = port::receive(at<u64>(port::peek(&channel.control->words)));
    const bool frozen = when_full == DEVLOG_FULL_FROZEN;
    int room = frozen ? -1 : ahead(static_cast<u32>(drain), end);
    if (Timed && room < 0)
        room = timed_out(channel, frozen ? 1U : static_cast<u32>(drain >> 32)) ? unbounded_room : -1;
    const int step = static_cast<int>(port::peek(&channel->step_units));
    return room < step ? room : step;
}

// A host thread that sleeps with a ticket leaves a hole, which the drain thread can't pass until that thread has run
// again. With more threads than cores, all their time would go on waking one another. So while one thread waits for
// room, the others wait here, before they take a ticket. The more of them there are, the longer each sleeps. After a
// few turns a thread takes its ticket anyway, so none starves.
DEVLOG_INLINE void give_way([[maybe_unused]] channel_ref channel) {
#ifndef __CUDA_ARCH__
    for (u32 turn = 0; __builtin_expect(port::load(&channel->blocked) != 0, 0) && turn < 16U; ++turn) {
        const u64 sleepers = port::add(&channel->sleepers, 1) + 1U;
        port::nap(static_cast<u32>(sleepers < 256U ? sleepers : 256U) * 100000U);
        port::add(&channel->sleepers, ~u64{0});
    }
#endif
}

// Tells give_way whether a host thread is waiting for room.
DEVLOG_INLINE void set_blocked([[maybe_unused]] channel_ref channel, [[maybe_unused]] u32 blocked) {
#ifndef __CUDA_ARCH__
    port::store(&channel->blocked, blocked);
#endif
}

// The slow path, for an entry that ends past the limit. Returns false if the entry is to be dropped, which is
// what the kept channel does once it is full.
//
// The first look stands outside the loop, so a writer that merely has to move the limit never yields (see port::scan).
// One that has to wait must yield, since another lane of its warp may hold an earlier ticket. Only the writer whose
// entry straddles the limit reads across the bus. The others seldom do, in case that writer is gone.
template <class Seat>
DEVLOG_OUTLINE_ON_HOST bool make_room(channel_ref channel, u64 ticket, u32 end, const Seat &mine) {
    const u32 start = static_cast<u32>(ticket);
    u32 limit = port::load(&channel->limit);
    if (ahead(limit, end) >= 0 || channel.index == DEVLOG_CHANNEL_KEPT)
        return ahead(limit, end) >= 0;
    int room = room_after<false>(channel, end, ahead(limit, start) >= 0);
    if (room < 0) {
        // If the kernel dies during the wait, these words tell the report whose record is missing.
        if (ahead(limit, start) >= 0)
            port::send_whole(port::peek(&channel.control->words) + waiting_offset, ticket << 32 | mine.site());
        DEVLOG_ROLLED
        for (u32 turn = 1; room < 0 && ahead(limit, end) < 0; ++turn) {
            set_blocked(channel, 1);
            // No drain thread passes a unit in under a nanosecond, so this never oversleeps.
            port::nap(end - limit < 65536U ? end - limit : 65536U);
            limit = port::load(&channel->limit);
            if (ahead(limit, end) < 0)
                room = room_after<true>(channel, end, ahead(limit, start) >= 0 || turn % 256U == 0);
        }
        set_blocked(channel, 0);
    }
    // This entry has room even if the swap fails, which means that another writer has just moved the limit.
    if (room >= 0 && port::compare_and_swap(&channel->limit, limit, end + static_cast<u32>(room)) == limit) {
        // Each half of the ticket wraps within seconds, but moves far less than that between two moves of the limit.
        widen<false>(channel, start);
        widen<true>(channel, static_cast<u32>(ticket >> 32));
    }
    return true;
}

// Protects what the log holds now. Later writers wait until the context dies, or until DEVLOG_TIMEOUT_MS has passed.
DEVLOG_INLINE void freeze(channel_ref channel) {
    const u32 head = static_cast<u32>(port::load(&channel->ticket));
    port::store(&channel->when_full, u32{DEVLOG_FULL_FROZEN});
    if (ahead(port::load(&channel->limit), head) > 0)
        port::store(&channel->limit, head);
}

} // namespace devlog::detail

#endif
