// Keeps a warp's "I am here" slot: a small stack of the marks that it is inside.
#ifndef DEVLOG_DETAIL_MARK_CUH
#define DEVLOG_DETAIL_MARK_CUH

#include "../level.h"
#include "writer.cuh"

namespace devlog::detail {

// A thread's place in the table of warps, and its depth there.
struct mark_place {
    static constexpr u32 nowhere = ~0U;

    u32 thread = nowhere; // The slot * 32 + the lane
    u32 depth = 0;        // Whose it is << 8 | the depth outside this mark

    DEVLOG_INLINE u64 depth_word(control_ref control) const {
        return port::peek(&control->depths) + u64{thread} * sizeof(u32);
    }

    DEVLOG_INLINE u64 warp_address(control_ref control) const {
        return port::peek(&control->warps) + u64{thread / 32U} * sizeof(devlog_warp);
    }

    // Marks that nest deeper than the stack share its last level.
    DEVLOG_INLINE u32 mark_offset() const {
        const u32 level = (depth & 0xffU) < DEVLOG_MARK_LEVELS ? depth & 0xffU : DEVLOG_MARK_LEVELS - 1U;
        return 16U + level * static_cast<u32>(sizeof(devlog_mark));
    }

    DEVLOG_INLINE u32 inside_offset() const { return mark_offset() + 32U + thread % 32U; }
};

// All that a thread has to read to enter a mark, apart from the site.
struct mark_arrival {
    mark_place place;
    u64 depth_word;
    u64 warp_address;
    quad warp;
    u32 identity;
    u32 time;
};

DEVLOG_INLINE mark_arrival arrive_at_mark(control_ref control) {
    mark_arrival arrival{};
    const u32 slot = port::warp_slot(control.get());
    const bool placed = slot < port::peek(&control->warp_slots);
    arrival.place.thread = slot * 32U + port::lane();
    arrival.depth_word = arrival.place.depth_word(control);
    arrival.warp_address = arrival.place.warp_address(control);
    const u32 stored = placed ? port::recall(arrival.depth_word) : 0U;
    arrival.place.thread = placed ? arrival.place.thread : mark_place::nowhere;

    const triple block = port::block();
    arrival.warp = {block.x, block_yz(block), static_cast<u32>(port::grid_id()), warp_index()};
    arrival.identity =
        devlog_fold(devlog_fold(devlog_fold(arrival.warp.x, arrival.warp.y), arrival.warp.z), arrival.warp.w);
    arrival.time = static_cast<u32>(port::now_ns() >> DEVLOG_MARK_TIME_SHIFT);
    // A slot passes from warp to warp, so a depth counts only if this warp stored it.
    arrival.place.depth = (stored ^ arrival.identity << 8) <= 0xffU ? stored : arrival.identity << 8;
    return arrival;
}

// Holds a thread inside a mark until its scope ends.
class mark_scope {
  public:
    DEVLOG_INLINE mark_scope() {} // NOLINT(modernize-use-equals-default): nvcc warns of an annotated default

    DEVLOG_INLINE mark_scope(const mark_arrival &arrival, u32 site, const u32 (&words)[DEVLOG_MARK_WORDS],
                             u32 word_count)
        : place(arrival.place) {
        if (place.thread == mark_place::nowhere)
            return;
        port::remember(arrival.depth_word, place.depth + 1U);
        if ((port::active_lanes() & ((1U << place.thread % 32U) - 1U)) == 0) {
            u32 check = arrival.identity;
            DEVLOG_UNROLLED
            for (const u32 word : words)
                check = devlog_fold(check, word);
            check = devlog_fold(devlog_fold(devlog_fold(check, site), arrival.time), 0);
            const u64 mark = arrival.warp_address + place.mark_offset();
            port::send(arrival.warp_address, arrival.warp.x, arrival.warp.y, arrival.warp.z, arrival.warp.w);
            port::send(mark, (check & ~DEVLOG_SITE_MASK) | site, arrival.time, words[0], words[1]);
            if (word_count > 2)
                port::send(mark + 16U, words[2], words[3], words[4], words[5]);
        }
        port::send_byte(arrival.warp_address + place.inside_offset(), devlog_mark_tag(site));
    }

    DEVLOG_INLINE ~mark_scope() {
        if (place.thread == mark_place::nowhere)
            return;
        const control_ref control = port::control();
        const u64 depth_word = place.depth_word(control);
        port::send_byte(place.warp_address(control) + place.inside_offset(), 0);
        port::remember(depth_word, place.depth);
    }

    mark_scope(const mark_scope &) = delete;
    mark_scope &operator=(const mark_scope &) = delete;

  private:
    mark_place place; // It is remembered, since a warp can move to another slot while it is inside.
};

// A mark has no room for whole strings, so they share the words that its numbers leave.
template <u32 Share, u32... Types>
DEVLOG_INLINE auto with_short_strings(indices<Types...>) {
    return indices<(Types == string_type ? DEVLOG_SCALAR_SHORT_STRING | Share << DEVLOG_TYPE_SHIFT : Types)...>{};
}

template <class Payload>
struct mark_packer {
    const Payload &values;
    u32 words[DEVLOG_MARK_WORDS] = {};
    u32 count = 0;
    u32 from = 0;
    u32 strings = 0;

    template <u32 Type>
    DEVLOG_INLINE void add() {
        constexpr u32 size = devlog_type_words(Type);
        if constexpr ((Type & DEVLOG_SCALAR_MASK) == DEVLOG_SCALAR_SHORT_STRING) {
            DEVLOG_UNROLLED
            for (u32 i = 0; i < size * 4U; ++i)
                words[count + i / 4U] |=
                    i < values.lengths[strings] ? u32{values.strings[strings][i]} << i % 4U * 8U : 0U;
            ++strings;
            ++from;
        } else {
            DEVLOG_UNROLLED
            for (u32 i = 0; i < size; ++i)
                words[count + i] = values.words[from++];
        }
        count += size;
    }

    template <u32... Types>
    DEVLOG_INLINE void add_all(indices<Types...>) {
        (add<Types>(), ...);
    }
};

template <u64 Function, class Source, class... Args>
DEVLOG_INLINE mark_scope enter_mark(Source, const char *function, const char * /* format */, Args... args) {
    using checked = arguments<Source, Args...>;
    static_assert(sizeof...(Args) <= DEVLOG_MARK_ARGS, "devlog: a mark takes at most three arguments");
    static_assert(checked::words <= DEVLOG_MARK_WORDS, "devlog: a mark's arguments must fit in 24 bytes");
    constexpr u32 left = DEVLOG_MARK_WORDS - (checked::words - checked::strings);
    const auto types =
        with_short_strings<left / (checked::strings > 0 ? checked::strings : 1U)>(typename checked::types{});

    const control_ref control = port::control();
    const auto values = checked::gather(args...);
    mark_packer<decltype(values)> packer{values};
    packer.add_all(types);
    mark_arrival arrival{};
    const u32 site = site_of<DEVLOG_SITE_MARK, DEVLOG_LEVEL_INFO, Function, Source>(
        control, function, types, [&] { arrival = arrive_at_mark(control); });
    return mark_scope(arrival, site, packer.words, packer.count);
}

} // namespace devlog::detail

#endif
