// Writes one entry for the lanes of a warp that reach a statement together. docs/protocol.md explains it.
#ifndef DEVLOG_DETAIL_WRITER_CUH
#define DEVLOG_DETAIL_WRITER_CUH

#include "call.cuh"
#include "filter.cuh"
#include "flow.cuh"

namespace devlog::detail {

DEVLOG_INLINE u32 block_yz(triple block) {
    return block.y | block.z << 16;
}

// Finds the tag of the running launch, or returns 0. A journalled launch's tag is set for as long as it runs, so if
// exactly one tag has this kernel's shape, that tag is its own.
DEVLOG_INLINE u64 launch_tag(control_ref control) {
    u64 found = 0;
    DEVLOG_ROLLED
    for (const devlog_tag *tag = control->tags; port::scan(&tag->used) != 0; ++tag) {
        const triple grid = port::grid_size();
        const triple size = port::block_size();
        if (port::scan(&tag->shape) != devlog_shape_key(grid.x, grid.y, grid.z, size.x, size.y, size.z))
            continue;
        if (found != 0)
            return 0;
        found = u64{port::scan(&tag->high)} << 32 | port::scan(&tag->low);
    }
    return found;
}

// Whether the header needs its extension. Every lane of a warp gets the same answer.
DEVLOG_INLINE bool needs_extension(control_ref control) {
    const triple size = port::block_size();
    const u32 beyond_x = block_yz(port::block()) | (size.y * size.z - 1U);
    return (beyond_x | static_cast<u32>(port::grid_id() >> 32) | port::peek(&control->tags[0].used)) != 0;
}

DEVLOG_INLINE u32 fold_quad(quad words) {
    return devlog_fold_unit(words.x, words.y, words.z, words.w);
}

DEVLOG_INLINE void send_quad(u64 to, quad words) {
    port::send(to, words.x, words.y, words.z, words.w);
}

DEVLOG_INLINE quad extension(control_ref control) {
    const u64 tag = launch_tag(control);
    const triple size = port::block_size();
    const u32 shape = size.x | size.y << 11 | static_cast<u32>(port::grid_id() >> 32) << 22;
    return {block_yz(port::block()), shape, static_cast<u32>(tag), static_cast<u32>(tag >> 32)};
}

// Stores the fixed words as columns that are as wide as a store can be, since the bus charges for each store.
template <class Payload>
DEVLOG_INLINE void send_columns(u64 to, u32 count, u32 rank, const Payload &values) {
    constexpr u32 whole = Payload::word_count / 4U * 4U;
    constexpr u32 rest = Payload::word_count % 4U;
    const u32 *words = values.words;
    if constexpr (whole > 0) {
        DEVLOG_UNROLLED
        for (u32 i = 0; i < whole; i += 4U)
            port::send(to + (i * 4U * count + rank * 16U), words[i], words[i + 1U], words[i + 2U], words[i + 3U]);
    }
    words += whole;
    to += whole * 4U * count;
    if constexpr (rest == 3 && Payload::string_count == 0) {
        if (count == 1) {
            // The rank is 0. Adding it makes a copy, so the values needn't sit in four aligned registers all along.
            port::send(to, words[0], words[1], words[2] + rank, 0U);
            return;
        }
    }
    if constexpr (rest >= 2)
        port::send(to + rank * 8U, words[0], words[1]);
    if constexpr (rest % 2U == 1)
        port::send(to + ((rest - 1U) * 4U * count + rank * 4U), words[rest - 1U]);
}

// Stores a string as `columns` words, padded with zeros. Returns the lane's checksum with them added.
DEVLOG_INLINE u32 send_string(u64 to, u32 stride, u32 columns, const u8 *text, u32 length, u32 check) {
    u32 word = 0;
    DEVLOG_ROLLED
    for (u32 i = 0; i < columns * 4U; ++i) {
        word = word >> 8 | (i < length ? u32{text[i]} << 24 : 0U);
        if (i % 4U == 3U) {
            port::send(to + i / 4U * stride, word);
            check = devlog_mix(check, word);
        }
    }
    return check;
}

// Holds a lane's site and its rank in an entry. They are packed in one word, since registers are scarcest while a
// writer waits for room. For the same reason, each field is unpacked afresh wherever it is used.
//
//   site | rank << 20 | has a ticket << 25 | the warp's index << 26 | DEVLOG_ENTRY_WIDE
class seat {
  public:
    DEVLOG_INLINE seat(u32 site, bool wide) : bits(site | (wide ? DEVLOG_ENTRY_WIDE : 0U)) {}

    DEVLOG_INLINE void take(u32 rank) {
        bits = port::afresh(bits | rank << 20 | port::warp_index() << DEVLOG_ENTRY_WARP_SHIFT);
    }

    DEVLOG_INLINE void give_ticket() { bits |= 1U << 25; }

    DEVLOG_INLINE bool has_ticket() const { return (port::afresh(bits) >> 25 & 1U) != 0; }
    DEVLOG_INLINE u32 rank() const { return port::afresh(bits) >> 20 & 31U; }
    DEVLOG_INLINE u32 site() const { return port::afresh(bits) % DEVLOG_SITE_LIMIT; }
    DEVLOG_INLINE bool wide() const { return port::afresh(bits) >= DEVLOG_ENTRY_WIDE; }

    DEVLOG_INLINE u32 time_high(u64 time) const {
        constexpr u32 time_mask = (1U << DEVLOG_ENTRY_WARP_SHIFT) - 1U;
        return (static_cast<u32>(time >> 32) & time_mask) | (bits & ~time_mask);
    }

  private:
    u32 bits;
};

template <class Payload>
DEVLOG_INLINE u32 lane_check(u32 rank, const Payload &values) {
    u32 check = devlog_lane_seed(rank);
    if constexpr (Payload::word_count > 0) {
        DEVLOG_UNROLLED
        for (u32 i = 0; i < Payload::word_count; ++i)
            check = devlog_mix(check, values.words[i]);
    }
    return check;
}

// Makes the second half of a header, which says when the entry was written and by whom.
DEVLOG_INLINE quad stamp(seat mine) {
    const u64 time = port::now_ns();
    return {static_cast<u32>(time), mine.time_high(time), port::block().x, static_cast<u32>(port::grid_id())};
}

// Makes the first half of a header. `check` is the sum of the checksums of the rest of the entry.
DEVLOG_INLINE quad seal(u64 ticket, u32 lanes, u32 site, u32 check) {
    const u32 position = static_cast<u32>(ticket);
    const u32 first = static_cast<u32>(ticket >> 32);
    return {devlog_entry_check(check, lanes, site, position, first), devlog_place(position, site), first, lanes};
}

// Sends an entry's header. Every lane calls this, with its own checksum. The bus is far slower with parts of a line
// than with whole ones, so the first four lanes take a unit each and send them in one store. If there are fewer lanes,
// the first sends the units one by one.
DEVLOG_INLINE void send_header(control_ref control, u64 entry, u64 ticket, u32 lanes, seat mine, u32 check) {
    const bool shared = port::count_bits(port::afresh(lanes)) >= DEVLOG_LINE_UNITS;
    quad words = stamp(mine);
    check += mine.rank() == (shared ? 1U : 0U) ? fold_quad(words) : 0U;
    port::send_if(!shared && mine.rank() == 0, entry + 16U, words);
    if (mine.wide() && mine.rank() == (shared ? 2U : 0U)) {
        words = extension(control);
        check += fold_quad(words);
        port::send_if(!shared, entry + 32U, words);
    }
    check = port::reduce<false>(lanes, check);
    if (mine.rank() == 0)
        words = seal(ticket, lanes, mine.site(), check);
    port::send_if(mine.rank() < (shared ? DEVLOG_LINE_UNITS : 1U), entry + mine.rank() * DEVLOG_UNIT_BYTES, words);
}

constexpr u32 no_room = ~0U; // This stands in for an offset in the ring.

DEVLOG_INLINE u32 offset_of(u64 ticket, u32 unit_mask) {
    return (static_cast<u32>(ticket) & unit_mask) * DEVLOG_UNIT_BYTES;
}

// Reserves `units` for `count` records. `zero` must be a 0 that ptxas can't foresee, or ptxas would hold the counter's
// address in registers throughout the statement.
DEVLOG_INLINE u64 take_ticket(channel_ref channel, u32 count, u32 units, u32 zero) {
    // ORDER(ticket): one word's changes have one order, which agrees with whatever orders two statements.
    return port::add(at<u64>(reinterpret_cast<u64>(&channel->ticket) + zero), u64{count} << 32 | units);
}

// A short cut for one lane that needs no extension, and has no other lanes to agree with. If there is no room, it
// writes nothing and returns false, and the caller must use the ticket that it took.
template <class Payload>
DEVLOG_INLINE bool write_alone(channel_ref channel, u32 site, const Payload &values, u64 &ticket) {
    constexpr u32 units = devlog_entry_units(1, Payload::word_count * 4U);
    const u32 zero = port::afresh(site) >> DEVLOG_SITE_LIMIT_BITS;
    ticket = take_ticket(channel, 1, units, zero);
    const u32 limit = port::load(&channel->limit);
    const u32 unit_mask = port::peek(&channel->unit_mask);
    const u64 data = port::peek(&channel->data);
    // The ticket takes hundreds of cycles to arrive, so whatever doesn't depend on it is done meanwhile.
    seat mine(site, false);
    mine.take(0);
    const quad when = stamp(mine);
    const u32 lane = port::lanes_below() + 1U;
    const u32 check = port::afresh(lane_check(0, values) + fold_quad(when));
    // This makes ptxas finish the checksum before it waits for the ticket.
    ticket += check & zero;
    if (__builtin_expect(ahead(limit, static_cast<u32>(ticket) + units) < 0, 0))
        return false;

    const u64 entry = data + offset_of(ticket, unit_mask);
    // Stores cross the bus faster if they fill a line in rising order with no gap, so the unused extension is sent too.
    send_quad(entry, seal(ticket, lane, site, check));
    send_quad(entry + 16U, when);
    send_quad(entry + 32U, {});
    send_columns(entry + devlog_body_offset(1), 1, 0, values);
    return true;
}

// Writes one entry. Every lane of `lanes` calls this, for the same site. `ticket` is 0 unless the lane has one already.
template <class Payload>
DEVLOG_INLINE void write_entry(channel_ref channel, u32 lanes, seat &mine, const Payload &values, u64 ticket) {
    constexpr bool has_strings = Payload::string_count > 0;
    u32 columns = Payload::word_count;
    [[maybe_unused]] u32 string_columns[Payload::string_count + 1U] = {};
    if constexpr (has_strings) {
        DEVLOG_UNROLLED
        for (u32 i = 0; i < Payload::string_count; ++i) {
            string_columns[i] = port::reduce<true>(lanes, (values.lengths[i] + 3U) / 4U);
            columns += string_columns[i];
        }
    }

    const u32 below = lanes & port::lanes_below();
    const bool leads = below == 0;
    const u32 count = port::count_bits(lanes);
    // Nobody could read an entry that has no site. It takes a ticket of no size, so that its records count as lost.
    const bool has_site = mine.site() != 0;
    const u32 units = !has_site ? 0U : devlog_entry_units(count, columns * count * 4U);
    u32 limit = 0;
    u32 unit_mask = 0;
    if (leads) {
        limit = port::load(&channel->limit);
        unit_mask = port::peek(&channel->unit_mask);
        if (!mine.has_ticket())
            ticket = take_ticket(channel, count, units, port::lanes_below() >> 31);
    }

    mine.take(port::count_bits(below));
    // The checksum is made now, so that the values needn't stay in registers until the header is sent.
    u32 check = port::afresh(lane_check(mine.rank(), values));

    // An entry never wraps: there is room after the ring's end for the longest one.
    u64 entry = port::peek(&channel->data);
    const u32 end = static_cast<u32>(ticket) + units;
    u32 offset = offset_of(ticket, unit_mask);
    offset = port::from_first(lanes, leads && (!has_site || ahead(limit, end) < 0) ? no_room : offset);
    if (__builtin_expect(offset == no_room, 0)) {
        const bool dropped = leads && (!has_site || !make_room(channel, ticket, end, mine));
        // Loading these again leaves their registers free for the wait.
        entry = port::peek(&channel->data);
        unit_mask = port::peek(&channel->unit_mask);
        offset = port::from_first(lanes, dropped ? no_room : offset_of(ticket, unit_mask));
        if (offset == no_room)
            return;
    }
    entry += offset;

    const u32 records = port::count_bits(port::afresh(lanes)); // Counting again frees a register during the wait.
    const u64 body = entry + devlog_body_offset(records);
    send_columns(body, records, mine.rank(), values);
    if constexpr (has_strings) {
        u32 column = Payload::word_count;
        DEVLOG_UNROLLED
        for (u32 i = 0; i < Payload::string_count; ++i) {
            check = send_string(body + (column * records + mine.rank()) * 4U, records * 4U, string_columns[i],
                                values.strings[i], values.lengths[i], check);
            column += string_columns[i];
        }
    }
    send_header(channel.control, entry, ticket, lanes, mine, check);
}

DEVLOG_INLINE bool has_this_lane(u32 lanes) {
    return (lanes & (port::lanes_below() + 1U)) != 0;
}

// Writes an entry for each group of lanes that are at one site and fit in one entry. The groups take turns: one that
// waited for room while another held an earlier ticket could wait for ever.
template <class Payload>
DEVLOG_INLINE void write_groups(channel_ref channel, u32 rest, seat mine, const Payload &values, u64 ticket = 0) {
    constexpr u32 room = DEVLOG_MAX_ENTRY_BYTES - devlog_body_offset(32);
    constexpr u32 fit = Payload::most_bytes == 0 ? 32U : room / Payload::most_bytes;
    DEVLOG_ROLLED
    for (;;) {
        // The compiler may merge the code of two statements, so lanes that arrive together can be at different sites.
        const bool one_site = port::all_equal(rest, mine.site());
        const u32 lowest = rest & (0U - rest);
        const u32 lanes = !one_site ? lowest : fit < 32U ? rest & lowest * ((1U << fit % 32U) - 1U) : rest;
        if (has_this_lane(lanes)) {
            write_entry(channel, lanes, mine, values, ticket);
            // No lane goes on until the entry is whole. One call to meet for both branches would cost a register.
            port::meet(rest);
            return;
        }
        port::meet(rest);
        rest &= ~lanes;
        ticket = 0;
    }
}

template <class Payload>
DEVLOG_INLINE void write_groups(channel_ref channel, u32 site, const Payload &values) {
    give_way(channel);
    write_groups(channel, port::active_lanes(), seat(site, needs_extension(channel.control)), values);
}

template <class Payload>
DEVLOG_OUTLINE_ON_HOST void write_records(control_ref control, u32 site, const Payload &values) {
    write_groups({control, DEVLOG_CHANNEL_LOG}, site, values);
}

template <class Payload>
DEVLOG_OUTLINE_ON_HOST void write_log(control_ref control, u32 site, bool wide, const Payload &values) {
    const channel_ref channel{control, DEVLOG_CHANNEL_LOG};
    give_way(channel);
    // The active lanes are read only once. A second read could put a lane that holds a ticket in a group with others.
    u32 lanes = port::active_lanes();
    seat mine(site, wide);
    u64 ticket = 0;
    if constexpr (Payload::string_count == 0) {
        if (((lanes & (lanes - 1U)) == 0) & (site != 0) & !wide) {
            if (write_alone(channel, site, values, ticket))
                return;
            mine = seat(port::afresh(site), false); // Making the seat again frees a register in write_alone.
            mine.give_ticket();
            lanes = port::lanes_below() + 1U; // This is the same mask. Making it again frees a register.
        }
    }
    write_groups(channel, lanes, mine, values, ticket);
}

// Sends the header of an entry that holds this lane's record alone. `check` is the checksum of that record.
DEVLOG_OUTLINE_ON_HOST void send_own_header(control_ref control, u64 entry, u64 ticket, u32 site, u32 check) {
    seat mine(site, needs_extension(control));
    mine.take(0);
    if (mine.wide()) {
        const quad more = extension(control);
        send_quad(entry + 32U, more);
        check += fold_quad(more);
    }
    const quad when = stamp(mine);
    send_quad(entry + 16U, when);
    send_quad(entry, seal(ticket, port::lanes_below() + 1U, mine.site(), check + fold_quad(when)));
}

DEVLOG_INLINE u64 entry_address(channel_ref channel, u64 ticket) {
    return port::peek(&channel->data) + offset_of(ticket, port::peek(&channel->unit_mask));
}

// Writes an entry that holds this lane's record alone.
template <u32 Words>
DEVLOG_INLINE void write_own_entry(channel_ref channel, u32 site, const payload<Words, 0> &values) {
    constexpr u32 units = devlog_entry_units(1, Words * 4U);
    const u64 ticket = take_ticket(channel, 1, site != 0 ? units : 0U, port::lanes_below() >> 31);
    if (site == 0 || !make_room(channel, ticket, static_cast<u32>(ticket) + units, seat(site, false)))
        return;
    const u64 entry = entry_address(channel, ticket);
    send_columns(entry + devlog_body_offset(1), 1, 0, values);
    send_own_header(channel.control, entry, ticket, site, port::afresh(lane_check(0, values)));
}

// Has each lane that is here write its own entry, one after another. With `Together`, none goes on until all have.
template <bool Together, class Values>
DEVLOG_INLINE void write_in_turns(channel_ref channel, u32 site, const Values &values) {
    give_way(channel);
    const u32 lanes = port::active_lanes();
    u32 rest = lanes;
    DEVLOG_ROLLED
    for (; (rest & port::lanes_below()) != 0; rest &= rest - 1U)
        port::meet(rest);
    write_own_entry(channel, site, values);
    port::meet(rest);
    if constexpr (Together)
        port::meet(lanes);
}

} // namespace devlog::detail

#endif
