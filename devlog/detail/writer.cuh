// Writes one entry for the lanes of a warp that reach a statement together. docs/protocol.md explains it.
#ifndef DEVLOG_DETAIL_WRITER_CUH
#define DEVLOG_DETAIL_WRITER_CUH

#include "flow.cuh"
#include "site.cuh"

namespace devlog::detail {

DEVLOG_INLINE u32 warp_index() {
    const triple thread = port::thread();
    const triple size = port::block_size();
    return ((thread.z * size.y + thread.y) * size.x + thread.x) / 32U;
}

DEVLOG_INLINE u32 block_yz(triple block) {
    return block.y | block.z << 16;
}

// The tag of this launch. Its own is set for as long as it runs, so if just one has its shape, that is the one.
DEVLOG_INLINE u64 launch_tag(const devlog_control *control) {
    u64 found = 0;
    DEVLOG_ROLLED
    for (const devlog_tag *tag = control->tags; port::peek(&tag->used) != 0; ++tag) {
        const triple grid = port::grid_size();
        const triple size = port::block_size();
        if (port::peek(&tag->shape) != devlog_shape_key(grid.x, grid.y, grid.z, size.x, size.y, size.z))
            continue;
        if (found != 0)
            return 0;
        found = u64{port::peek(&tag->high)} << 32 | port::peek(&tag->low);
    }
    return found;
}

// The same for every lane of a warp.
DEVLOG_INLINE bool needs_extension(const devlog_control *control) {
    const triple size = port::block_size();
    const u32 beyond_x = block_yz(port::block()) | (size.y * size.z - 1U);
    return (beyond_x | static_cast<u32>(port::grid_id() >> 32) | port::peek(&control->tags[0].used)) != 0;
}

// Stores part of a header, and adds it to the checksum.
DEVLOG_INLINE u32 send_checked(u64 to, u32 check, quad words) {
    port::send(to, words.x, words.y, words.z, words.w);
    return devlog_mix(devlog_mix(check ^ devlog_mix(words.x, 0), words.y) ^ devlog_mix(words.z, 0), words.w);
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
            port::send(to, words[0], words[1], words[2], 0U);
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

// Every lane of `lanes` calls this, for the same site.
template <class Payload>
DEVLOG_INLINE void write_entry(devlog_control *control, devlog_channel *channel, u32 lanes, u32 site,
                               const Payload &values) {
    const u32 count = port::count_bits(lanes);
    const u32 rank = port::count_bits(lanes & port::lanes_below());
    if (site == 0) {
        // With no site nobody could read the entry. Taking no space still counts its records as lost.
        port::add(&channel->ticket, u64{1} << 32);
        return;
    }

    u32 columns = Payload::word_count;
    [[maybe_unused]] u32 string_columns[Payload::string_count + 1U] = {};
    if constexpr (Payload::string_count > 0) {
        DEVLOG_UNROLLED
        for (u32 i = 0; i < Payload::string_count; ++i) {
            string_columns[i] = port::reduce<true>(lanes, (values.lengths[i] + 3U) / 4U);
            columns += string_columns[i];
        }
    }

    const bool wide = needs_extension(control);
    const u32 units = (wide ? 3U : 2U) + (columns * count + 3U) / 4U;
    u64 ticket = 0;
    u32 offset = 0;
    if (rank == 0) {
        // ORDER(ticket): one word's changes have one order, which agrees with whatever orders two statements.
        ticket = port::add(&channel->ticket, u64{count} << 32 | units);
        const u32 limit = port::load(&channel->limit);
        offset = (static_cast<u32>(ticket) & port::peek(&channel->unit_mask)) * DEVLOG_UNIT_BYTES;
        const u32 end = static_cast<u32>(ticket) + units;
        if (__builtin_expect(ahead(limit, end) < 0, 0) && !make_room(control, channel, ticket, end))
            offset = ~0U;
    }
    offset = port::from_lane(lanes, offset, port::first_lane(lanes));
    if (offset == ~0U)
        return;

    // An entry never wraps: there is room after the ring's end for the longest one.
    const u64 entry = port::peek(&channel->data) + offset;
    const u64 body = entry + (wide ? 48U : 32U);
    send_columns(body, count, rank, values);
    u32 check = devlog_lane_seed(rank);
    if constexpr (Payload::word_count > 0) {
        DEVLOG_UNROLLED
        for (u32 i = 0; i < Payload::word_count; ++i)
            check = devlog_mix(check, values.words[i]);
    }
    if constexpr (Payload::string_count > 0) {
        u32 column = Payload::word_count;
        DEVLOG_UNROLLED
        for (u32 i = 0; i < Payload::string_count; ++i) {
            check = send_string(body + (column * count + rank) * 4U, count * 4U, string_columns[i], values.strings[i],
                                values.lengths[i], check);
            column += string_columns[i];
        }
    }
    check = port::reduce<false>(lanes, check);
    if (rank != 0)
        return;

    if (wide) {
        const u64 tag = launch_tag(control);
        const triple size = port::block_size();
        const u32 shape = size.x | size.y << 11 | static_cast<u32>(port::grid_id() >> 32) << 22;
        check = send_checked(entry + 32U, check,
                             {block_yz(port::block()), shape, static_cast<u32>(tag), static_cast<u32>(tag >> 32)});
    }
    const u64 time = port::now_ns();
    const u32 time_high = (static_cast<u32>(time >> 32) & ((1U << DEVLOG_ENTRY_WARP_SHIFT) - 1U)) |
                          warp_index() << DEVLOG_ENTRY_WARP_SHIFT | (wide ? DEVLOG_ENTRY_WIDE : 0U);
    check = send_checked(entry + 16U, check,
                         {static_cast<u32>(time), time_high, port::block().x, static_cast<u32>(port::grid_id())});
    const u32 position = static_cast<u32>(ticket);
    const u32 first = static_cast<u32>(ticket >> 32);
    check = devlog_mix(check ^ devlog_mix(devlog_mix(lanes, site), position), first);
    port::send(entry, check, (position & ~DEVLOG_SITE_MASK) | site, first, lanes);
}

// Calls `work` with groups of lanes that are at one site and fit in one entry. The groups take turns: one that waited
// for room while another held an earlier ticket could wait for ever.
template <u32 LaneBytes, class Work>
DEVLOG_INLINE void for_each_group(u32 site, Work work) {
    constexpr u32 fit = LaneBytes == 0 ? 32U : (DEVLOG_MAX_ENTRY_BYTES - 48U) / LaneBytes;
    u32 rest = port::active_lanes();
    // The compiler may merge the code of two statements, so lanes that arrive together can be at different sites.
    const bool one_site = port::all_equal(rest, site);
    DEVLOG_ROLLED
    do {
        u32 lanes = rest;
        if (fit < 32U || !one_site)
            lanes &= (one_site ? (1U << fit % 32U) - 1U : 1U) << port::first_lane(rest);
        if ((lanes >> port::lane() & 1U) != 0)
            work(lanes);
        port::from_lane(rest, 0, port::first_lane(rest));
        rest &= ~lanes;
    } while ((rest >> port::lane() & 1U) != 0);
}

template <class Payload>
DEVLOG_INLINE void write_records(devlog_control *control, u32 site, const Payload &values) {
    for_each_group<Payload::most_bytes>(
        site, [&](u32 lanes) { write_entry(control, &control->channels[DEVLOG_CHANNEL_LOG], lanes, site, values); });
}

DEVLOG_INLINE bool outside(const devlog_range *ranges, triple index) {
    return index.x - port::peek(&ranges[0].first) > port::peek(&ranges[0].span) ||
           index.y - port::peek(&ranges[1].first) > port::peek(&ranges[1].span) ||
           index.z - port::peek(&ranges[2].first) > port::peek(&ranges[2].span);
}

DEVLOG_INLINE bool started() {
    return port::lowest_level() < DEVLOG_STOPPED;
}

DEVLOG_INLINE bool wanted_here(u32 level) {
    if (level < port::lowest_level())
        return false;
    const devlog_control *control = port::control();
    return port::peek(&control->filtered) == 0 ||
           !(outside(control->filter, port::block()) || outside(control->filter + 3, port::thread()));
}

template <u32 Level, u64 Function, class Source, class... Args>
DEVLOG_INLINE void log(Source, const char *function, const char * /* format */, Args... args) {
    using checked = arguments<Source, Args...>;
    devlog_control *control = port::control();
    const u32 site = site_of<DEVLOG_SITE_LOG, Level, Function, Source>(control, function, typename checked::types{});
    write_records(control, site, checked::gather(args...));
}

} // namespace devlog::detail

#endif
