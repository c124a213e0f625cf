// Keeps a warp's "I am here" slot: a small stack of the marks that it is inside.
#ifndef DEVLOG_DETAIL_MARK_CUH
#define DEVLOG_DETAIL_MARK_CUH

#include "../level.h"
#include "writer.cuh"

namespace devlog::detail {

// What a thread must read to enter a mark, apart from the site. The two loads are independent, so they overlap.
struct mark_arrival {
    u64 warps;
    u32 depth_word; // The identity of the warp that stored it << 8 | the level of this thread's next mark
    quad warp;
    u32 identity;
};

DEVLOG_INLINE mark_arrival arrive_at_mark(control_ref control, u32 thread) {
    mark_arrival arrival{};
    arrival.warps = port::glance(&control->warps);
    arrival.depth_word = port::glance(at<u32>(port::depth_address(thread)));
    const triple block = port::block();
    arrival.warp = {block.x, block_yz(block), static_cast<u32>(port::grid_id()), port::warp_index()};
    arrival.identity = fold_quad(arrival.warp);
    return arrival;
}

// Holds a thread inside a mark until its scope ends. It remembers the slot, since a warp can move to another slot.
class mark_stay {
  public:
    DEVLOG_INLINE mark_stay() {} // NOLINT(modernize-use-equals-default): nvcc warns of an annotated default

    // A `Frequent` mark spends a few registers to spare the bus.
    template <bool Frequent>
    DEVLOG_INLINE void begin(const mark_arrival &arrival, u32 place, u32 site, const u32 (&words)[DEVLOG_MARK_WORDS],
                             u32 word_count) {
        thread = place;
        const u64 warp = arrival.warps + u64{thread / 32U} * sizeof(devlog_warp);

        // A slot passes from warp to warp, so a depth counts only if this warp stored it.
        const u32 depth = arrival.depth_word ^ arrival.identity << 8;
        const u32 level = depth < DEVLOG_MARK_LEVELS ? depth : 0U;
        const u32 time = static_cast<u32>(port::now_ns() >> DEVLOG_MARK_TIME_SHIFT);
        u32 check = arrival.identity;
        DEVLOG_UNROLLED
        for (const u32 word : words)
            check = devlog_fold(check, word);
        check = devlog_fold(devlog_fold(devlog_fold(check, site), time), 0);
        const u64 mark = warp + u64{level} * sizeof(devlog_mark) + 16U;
        const u32 lanes = port::active_lanes();
        const u32 lane = thread % 32U;
        const bool leads = (lanes & ((1U << lane) - 1U)) == 0;
        // Lanes that arrive together can be at different depths, and at different sites if the compiler merged two.
        const bool whole = Frequent && lanes == ~0U && port::all_equal(~0U, site * DEVLOG_MARK_LEVELS + level);
        port::send_if(leads && !whole, warp, arrival.warp);

        // The bus charges for each store, so a whole warp sends all that its lanes agree on with the first lane's half
        // of the mark. Lane 1 has the warp, lane 2 the unused half, and lanes 3 and 4 all 32 tags. Each lane clears its
        // own tag, so they meet to keep those stores in order with this one.
        const u32 part = whole ? lane : 0U;
        const u32 tags = devlog_mark_tag(site) * 0x01010101U;
        const quad unit = part == 0   ? quad{devlog_place(check, site), time, words[0], words[1]}
                          : part == 1 ? arrival.warp
                                      : quad{tags, tags, tags, tags};
        const bool helps = whole && lane < 5U && (lane != 2U || word_count <= 2);
        if (whole)
            port::meet(~0U);
        port::send_if(leads || helps, part == 0 ? mark : part == 1 ? warp : mark + u64{part - 1U} * 16U, unit);
        if (whole)
            port::meet(~0U);
        if (word_count > 2)
            port::send_if(leads, mark + 16U, quad{words[2], words[3], words[4], words[5]});
        inside = mark + lane + 32U;
        if (!whole)
            port::send_byte(inside, devlog_mark_tag(site));
        // Marks that nest deeper than the stack share its last level.
        port::remember(port::depth_address(thread),
                       arrival.identity << 8 | (level + 1U < DEVLOG_MARK_LEVELS ? level + 1U : level));
        outside = arrival.identity << 8 | level;
        entered = true;
    }

    DEVLOG_INLINE ~mark_stay() {
        if (!entered)
            return;
        port::send_byte(inside, 0);
        port::remember(port::depth_address(thread), outside);
    }

    mark_stay(const mark_stay &) = delete;
    mark_stay &operator=(const mark_stay &) = delete;

  private:
    bool entered = false;
    u64 inside = 0;  // The address of this lane's tag
    u32 thread = 0;  // The slot * 32 + the lane
    u32 outside = 0; // The depth word to restore when the scope ends
};

// Turns each string's type into a short string of `Share` words. A mark has no room for whole strings, so they share
// the words that its numbers leave.
template <u32 Share, u32... Types>
DEVLOG_INLINE auto with_short_strings(indices<Types...>) {
    return indices<(Types == string_type ? DEVLOG_SCALAR_SHORT_STRING | Share << DEVLOG_TYPE_SHIFT : Types)...>{};
}

// Copies a payload into a mark's words, one argument at a time.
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

// A mark is entered in steps, so that all its loads can go out together, and yet its arguments are evaluated only if
// logging is on.
template <bool On, bool Frequent, u64 Function, class Source, class... Args>
class mark_scope {
    using checked = arguments<Source, Args...>;
    static_assert(sizeof...(Args) <= DEVLOG_MARK_ARGS, "devlog: a mark takes at most three arguments");
    static_assert(checked::words <= DEVLOG_MARK_WORDS && !checked::is_item,
                  "devlog: a mark's arguments must fit in 24 bytes");
    static constexpr u32 left = DEVLOG_MARK_WORDS - (checked::words - checked::strings);
    using types =
        decltype(with_short_strings<left / (checked::strings > 0 ? checked::strings : 1U)>(typename checked::types{}));

  public:
    DEVLOG_INLINE bool is_on() const { return On && port::has_marks(); }

    DEVLOG_INLINE bool find_slot() {
        const u32 slot = port::warp_slot(port::control());
        thread = slot * 32U + port::lane();
        return port::has_slot(slot);
    }

    DEVLOG_INLINE bool arrive(const char *function) {
        const control_ref control = port::control();
        const auto text =
            describe<DEVLOG_SITE_MARK, DEVLOG_LEVEL_INFO, Function, typename checked::source>(function, types{});
        const u64 found = cached_site(first_look(control, text.key), text.key);
        const bool on = port::glance(&control->level) < DEVLOG_STOPPED;
        arrival = arrive_at_mark(control, thread);
        site = static_cast<u32>(found);
        if (__builtin_expect(on & (found > DEVLOG_SITE_MASK), 0)) {
            site = search_for_site(control, text);
            // Reading the arrival again leaves its registers free during the search.
            arrival = arrive_at_mark(control, port::afresh(thread));
        }
        return on;
    }

    DEVLOG_INLINE mark_scope *enter(const held<Args...> &args) {
        const auto values = checked::gather(args.values);
        mark_packer<decltype(values)> packer{values};
        packer.add_all(types{});
        stay.begin<Frequent>(arrival, thread, site, packer.words, packer.count);
        return this;
    }

  private:
    u32 site = 0;
    u32 thread = 0;
    mark_arrival arrival{};
    mark_stay stay;
};

template <bool On, bool Frequent, u64 Function, class Source, class... Args>
DEVLOG_INLINE mark_scope<On, Frequent, Function, Source, Args...> scope_for(statement_types<Source, Args...>) {
    return {};
}

// Times a DEVLOG_WAIT, which becomes a mark only when it has lasted long.
class wait_timer {
  public:
    DEVLOG_INLINE wait_timer() : start(port::ticks()) {}
    DEVLOG_INLINE bool is_long() const { return port::ticks() - start > long_ticks; }

  private:
    static constexpr u32 long_ticks = 1U << 20; // This is between half a millisecond and one.
    u32 start;
};

} // namespace devlog::detail

#endif
