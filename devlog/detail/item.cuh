// Writes an item: one thread's record with large arrays or with sequences. docs/protocol.md explains it.
//
// Each value is read just before it is sent. So an array in registers stays there, and one in memory takes none.
#ifndef DEVLOG_DETAIL_ITEM_CUH
#define DEVLOG_DETAIL_ITEM_CUH

#include "writer.cuh"

namespace devlog::detail {

// Sends words in units of four, and keeps their checksum. Once a loop around it is unrolled, `count` is a constant.
struct word_sender {
    u64 to;
    u32 check;
    u32 count = 0;
    quad last{};

    DEVLOG_INLINE void word(u32 value) {
        check = devlog_mix(check, value);
        last = {last.y, last.z, last.w, value};
        if (++count % 4U == 0)
            send_quad(to + (count - 4U) * 4U, last);
    }

    // Sends the words that don't fill a unit, and returns the address after them.
    DEVLOG_INLINE u64 finish() const {
        const u64 end = to + count * 4U;
        if (count % 4U == 3)
            port::send(end - 12U, last.y);
        if (count % 4U >= 2)
            port::send(end - 8U, last.z);
        if (count % 4U >= 1)
            port::send(end - 4U, last.w);
        return end;
    }
};

// How a sequence is divided. A turn of its loop sends a group, which is the fewest elements that fill whole units.
template <class Sequence>
struct division {
    static constexpr u32 bytes = static_cast<u32>(packed_bytes<typename Sequence::element>());
    static constexpr u32 group = bytes % 16U == 0 ? 1U : 16U / (bytes & (0U - bytes));
    static constexpr u32 group_bytes = group * bytes;
    static constexpr u32 groups_in_continuation = DEVLOG_MAX_CONTINUATION_BYTES / group_bytes;

    // How many elements are sent. The kept channel is small, so it gets only the start of a sequence.
    static DEVLOG_INLINE u32 sent(const Sequence &all, channel_ref channel) {
        const u32 most = channel.index == DEVLOG_CHANNEL_KEPT ? 256U / bytes : most_elements(bytes);
        const u32 product = static_cast<u32>(all.rows < most ? all.rows : most) *
                            static_cast<u32>(all.columns < most ? all.columns : most);
        return !all.readable ? 0U : product < most ? product : most;
    }

    static DEVLOG_INLINE u32 groups(u32 elements) { return (elements + group - 1U) / group; }
};

// ---- For each kind of part: how many units its continuations take, its words in the entry, and its continuations.
// ----

template <class Part>
DEVLOG_INLINE u32 continuation_units(const Part &, channel_ref) {
    return 0;
}

template <class Read, class Row>
DEVLOG_INLINE u32 continuation_units(const sequence<Read, Row> &all, channel_ref channel) {
    using plan = division<sequence<Read, Row>>;
    constexpr u32 full = plan::groups_in_continuation;
    const u32 groups = plan::groups(plan::sent(all, channel));
    return groups / full * devlog_continuation_units(full * plan::group_bytes) +
           (groups % full != 0 ? devlog_continuation_units(groups % full * plan::group_bytes) : 0U);
}

template <u32 First, u32 Count>
DEVLOG_INLINE void send_words(word_sender &out, plain_words<First, Count>, const u32 *plain, channel_ref) {
    DEVLOG_UNROLLED
    for (u32 i = First; i != First + Count; ++i)
        out.word(plain[i]);
}

template <class T>
DEVLOG_INLINE void send_words(word_sender &out, borrowed<T> composite, const u32 *, channel_ref) {
    pack_composite(out, composite.value);
}

template <class Read, class Row>
DEVLOG_INLINE void send_words(word_sender &out, const sequence<Read, Row> &all, const u32 *, channel_ref channel) {
    using plan = division<sequence<Read, Row>>;
    out.word(plan::sent(all, channel) * plan::bytes);
    if constexpr (same<Row, void>) {
        out.word(all.rows >> 32 == 0 ? static_cast<u32>(all.rows) : ~0U);
        out.word(all.columns >> 32 == 0 ? static_cast<u32>(all.columns) : ~0U);
    } else {
        out.word(static_cast<u32>(all.rows));
        out.word(static_cast<u32>(all.rows >> 32));
    }
}

template <class Part>
DEVLOG_INLINE void send_continuations(const Part &, channel_ref, u32, u64 &) {}

// Walks through a sequence row by row. It stays at the last element, which therefore pads the last group.
struct walk {
    u32 left;
    u32 row = 0;
    u32 column = 0;

    DEVLOG_INLINE void step(u64 columns) {
        const bool more = left > 1;
        const bool ends_row = more && column + 1U == columns;
        left -= more ? 1U : 0U;
        row += ends_row ? 1U : 0U;
        column = ends_row ? 0U : column + (more ? 1U : 0U);
    }
};

// Each continuation waits for its own room, so a sequence may be longer than the ring. `ticket` is moved past them.
template <class Read, class Row>
DEVLOG_OUTLINE_ON_HOST void send_continuations(const sequence<Read, Row> &all, channel_ref channel, u32 site,
                                               u64 &ticket) {
    using plan = division<sequence<Read, Row>>;
    walk place{plan::sent(all, channel)};
    DEVLOG_ROLLED
    for (u32 groups = plan::groups(place.left); groups != 0;) {
        const u32 now = groups < plan::groups_in_continuation ? groups : plan::groups_in_continuation;
        const u32 bytes = now * plan::group_bytes;
        const u32 position = static_cast<u32>(ticket);
        // Only the kept channel ever refuses room.
        if (make_room(channel, ticket, position + devlog_continuation_units(bytes), seat(site, false))) {
            const u64 start = entry_address(channel, ticket);
            u32 check = devlog_lane_seed(0);
            DEVLOG_ROLLED
            for (u32 offset = 0; offset < bytes; offset += plan::group_bytes) {
                word_sender out{start + sizeof(devlog_continuation) + offset, check};
                word_packer<word_sender> packer(out);
                DEVLOG_UNROLLED
                for (u32 i = 0; i < plan::group; ++i, place.step(all.columns))
                    detail::visit(packer, all.read(place.row, place.column));
                check = out.check;
            }
            send_quad(start, seal(ticket, bytes, DEVLOG_SITE_CONTINUATION, check));
        }
        ticket += devlog_continuation_units(bytes);
        groups -= now;
    }
}

template <class Payload, u32... Index, class... Parts>
DEVLOG_INLINE void write_item(channel_ref channel, u32 site, const Payload &plain,
                              const slots<indices<Index...>, Parts...> &parts) {
    u32 words = Payload::word_count;
    if constexpr (Payload::string_count > 0) {
        DEVLOG_UNROLLED
        for (u32 i = 0; i < Payload::string_count; ++i)
            words += (plain.lengths[i] + 3U) / 4U;
    }
    // One ticket covers the entry and all its continuations, so no other record can come between them.
    const u32 units = devlog_entry_units(1, words * 4U);
    const u32 all_units = (units + ... + continuation_units(nth<Index>(parts), channel));
    u64 ticket = take_ticket(channel, 1, site != 0 ? all_units : 0U, port::lanes_below() >> 31);
    if (site == 0 || !make_room(channel, ticket, static_cast<u32>(ticket) + units, seat(site, false)))
        return;

    const u64 entry = entry_address(channel, ticket);
    word_sender out{entry + devlog_body_offset(1), devlog_lane_seed(0)};
    (send_words(out, nth<Index>(parts), plain.words, channel), ...);
    [[maybe_unused]] u64 to = out.finish();
    if constexpr (Payload::string_count > 0) {
        DEVLOG_UNROLLED
        for (u32 i = 0; i < Payload::string_count; ++i) {
            const u32 columns = (plain.lengths[i] + 3U) / 4U;
            out.check = send_string(to, 4, columns, plain.strings[i], plain.lengths[i], out.check);
            to += columns * 4U;
        }
    }
    // The entry is whole before any sequence is read, so it survives a fault at a span's bad pointer.
    send_own_header(channel.control, entry, ticket, site, out.check);
    ticket += u64{1} << 32 | units;
    (send_continuations(nth<Index>(parts), channel, site, ticket), ...);
}

template <class Payload, class... Parts>
DEVLOG_INLINE void write_own_entry(channel_ref channel, u32 site, const item<Payload, Parts...> &values) {
    write_item(channel, site, values.plain, values.parts);
}

} // namespace devlog::detail

#endif
