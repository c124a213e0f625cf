// Keeps a warp's "I am here" slot: a small stack of the marks that it is inside.
#ifndef DEVLOG_DETAIL_MARK_CUH
#define DEVLOG_DETAIL_MARK_CUH

#include "../level.h"
#include "writer.cuh"

namespace devlog::detail {

// Holds a thread inside a mark until its scope ends.
class mark_scope {
  public:
    DEVLOG_INLINE mark_scope() {} // NOLINT(modernize-use-equals-default): nvcc warns of an annotated default

    DEVLOG_INLINE mark_scope(devlog_control *control, u32 site, const u32 (&words)[DEVLOG_MARK_WORDS], u32 word_count) {
        const u32 slot = port::warp_slot(control);
        if (slot >= port::peek(&control->warp_slots))
            return;
        thread = slot * 32U + port::lane();
        const u32 stored = port::peek(depth_word(control));

        // A slot passes from warp to warp, so a depth counts only if this warp stored it.
        const triple block = port::block();
        const quad warp{block.x, block_yz(block), static_cast<u32>(port::grid_id()), warp_index()};
        const u32 identity = devlog_fold(devlog_fold(devlog_fold(warp.x, warp.y), warp.z), warp.w);
        depth = (stored ^ identity << 8) <= 0xffU ? stored : identity << 8;
        port::poke(depth_word(control), depth + 1U);

        const u64 mark = mark_address(control);
        if ((port::active_lanes() & port::lanes_below()) == 0) {
            const u32 time = static_cast<u32>(port::now_ns() >> DEVLOG_MARK_TIME_SHIFT);
            u32 check = identity;
            DEVLOG_UNROLLED
            for (const u32 word : words)
                check = devlog_fold(check, word);
            check = devlog_fold(devlog_fold(devlog_fold(check, site), time), 0);
            port::send(warp_address(control), warp.x, warp.y, warp.z, warp.w);
            port::send(mark, (check & ~DEVLOG_SITE_MASK) | site, time, words[0], words[1]);
            if (word_count > 2)
                port::send(mark + 16U, words[2], words[3], words[4], words[5]);
        }
        port::send_byte(mark + 32U + thread % 32U, devlog_mark_tag(site));
    }

    DEVLOG_INLINE ~mark_scope() {
        if (thread == nowhere)
            return;
        devlog_control *control = port::control();
        port::send_byte(mark_address(control) + 32U + thread % 32U, 0);
        port::poke(depth_word(control), depth);
    }

    mark_scope(const mark_scope &) = delete;
    mark_scope &operator=(const mark_scope &) = delete;

  private:
    static constexpr u32 nowhere = ~0U;

    DEVLOG_INLINE u32 *depth_word(const devlog_control *control) const {
        return at<u32>(port::peek(&control->depths)) + thread;
    }

    DEVLOG_INLINE u64 warp_address(const devlog_control *control) const {
        return port::peek(&control->warps) + thread / 32U * static_cast<u32>(sizeof(devlog_warp));
    }

    // Marks that nest deeper than the stack share its last level.
    DEVLOG_INLINE u64 mark_address(const devlog_control *control) const {
        const u32 level = (depth & 0xffU) < DEVLOG_MARK_LEVELS ? depth & 0xffU : DEVLOG_MARK_LEVELS - 1U;
        return warp_address(control) + (16U + level * static_cast<u32>(sizeof(devlog_mark)));
    }

    u32 thread = nowhere; // The slot is remembered, since a warp can move to another while it is inside.
    u32 depth = 0;        // Whose it is << 8 | the depth outside this mark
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

    devlog_control *control = port::control();
    const u32 site = site_of<DEVLOG_SITE_MARK, DEVLOG_LEVEL_INFO, Function, Source>(control, function, types);
    const auto values = checked::gather(args...);
    mark_packer<decltype(values)> packer{values};
    packer.add_all(types);
    return mark_scope(control, site, packer.words, packer.count);
}

} // namespace devlog::detail

#endif
