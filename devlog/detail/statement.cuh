// Checks a statement against its format at compile time, and gathers one thread's values.
#ifndef DEVLOG_DETAIL_STATEMENT_CUH
#define DEVLOG_DETAIL_STATEMENT_CUH

#include "held.cuh"
#include "shape.cuh"

namespace devlog::detail {

constexpr u32 string_type = DEVLOG_SCALAR_STRING | 1U << DEVLOG_TYPE_SHIFT;

// Holds one thread's values. Statements of the same shape share this type, so they share one instance of the writer.
template <u32 Words, u32 Strings, u32 StringBytes = DEVLOG_MAX_STRING_BYTES>
struct payload {
    static constexpr bool is_item = false;
    static constexpr u32 word_count = Words;
    static constexpr u32 string_count = Strings;
    static constexpr u32 string_bytes = StringBytes;
    static constexpr u32 most_bytes = Words * 4U + Strings * StringBytes;

    u32 words[Words + 1U];
    const u8 *strings[Strings + 1U];
    u32 lengths[Strings + 1U];
};

// Puts a string in a payload. It reads no further than the precision, since a string that has one need not end in NUL.
template <u32 Word, u32 String, class Payload>
DEVLOG_INLINE void put_string(Payload &values, const u8 *text, u32 precision) {
    u32 length = 0;
    DEVLOG_ROLLED
    while (text != nullptr && length < precision && length <= Payload::string_bytes && text[length] != 0)
        ++length;
    const bool cut = length > Payload::string_bytes;
    length -= cut ? 1U : 0U;
    values.words[Word] = length | (cut ? DEVLOG_STRING_CUT : 0U) | (text == nullptr ? DEVLOG_STRING_NULL : 0U);
    values.strings[String] = text;
    values.lengths[String] = length;
}

// Puts words in a payload, one after another.
struct word_cursor {
    u32 *next;
    DEVLOG_INLINE void word(u32 value) { *next++ = value; }
};

// A record whose composites are too large for a payload. item.cuh reads them as it sends them. `plain` holds the other
// arguments, and `parts` has one of the next two types or a sequence for each argument.
template <class Payload, class... Parts>
struct item {
    static constexpr bool is_item = true;
    static constexpr u32 string_count = Payload::string_count;
    Payload plain;
    tuple<Parts...> parts;
};

template <u32 First, u32 Count>
struct plain_words {};

template <class T>
struct borrowed {
    const T &value;
};

// Composites of up to this many words in all travel in a payload, so that the lanes of a warp write them together.
constexpr u32 most_composite_words = 16;

enum class treatment : u8 { number, string, composite };

// How an argument of type T is logged where the format wants `Want`.
template <wanted Want, class T>
DEVLOG_INLINE constexpr treatment treatment_of() {
    if constexpr (form_of<T>() == form::scalar || (form_of<T>() == form::array && !__is_class(T))) {
        using value = decltype(decayed(any<const T>()));
        // Under %v only a pointer to char is a string. A pointer to signed or unsigned char is logged as an address.
        if (Want == wanted::string ? is_string<value> : Want == wanted::anything && among<value, char *, const char *>)
            return treatment::string;
        if (form_of<T>() == form::scalar || Want == wanted::pointer)
            return treatment::number;
    }
    return treatment::composite;
}

// What a statement needs to know of one argument.
template <wanted Want, class T, treatment = treatment_of<Want, T>()>
struct argument {
    static constexpr bool is_string = treatment_of<Want, T>() == treatment::string;
    static constexpr bool is_composite = false;
    static constexpr u32 type = is_string ? string_type : decltype(pack(any<T>()))::type;
    static constexpr u32 words = devlog_type_words(type);
    static constexpr u32 scalars = scalar_set(type);
    static constexpr u64 sequence_bytes = 0;
    static constexpr shape_fault fault = type != 0                                 ? shape_fault::none
                                         : too_wide<decltype(decayed(any<T>()))>() ? shape_fault::too_wide
                                                                                   : shape_fault::unknown_type;

    template <class Text>
    static DEVLOG_INLINE constexpr void add_to(Text &) {}

    // The indices are constants, which keeps the payload in registers.
    template <u32 Word, u32 WordBefore, u32 String, int Precision, bool InItem, class Payload, class Value>
    static DEVLOG_INLINE void put(Payload &values, const Value &value) {
        if constexpr (!is_string) {
            const auto part = pack(value);
            DEVLOG_UNROLLED
            for (u32 i = 0; i < devlog_type_words(part.type); ++i)
                values.words[Word + i] = part.words[i];
        } else if constexpr (Precision == star_precision) {
            put_string<Word, String>(values, reinterpret_cast<const u8 *>(value), values.words[WordBefore]);
        } else {
            put_string<Word, String>(values, reinterpret_cast<const u8 *>(value), static_cast<u32>(Precision));
        }
    }

    template <u32 Word, class Value>
    static DEVLOG_INLINE plain_words<Word, words> part_of(const Value &) {
        return {};
    }
};

template <wanted Want, class T>
struct argument<Want, T, treatment::composite> : argument_shape<T, Want == wanted::string || Want == wanted::anything> {
    using shape = argument_shape<T, Want == wanted::string || Want == wanted::anything>;
    static constexpr bool is_string = false;
    static constexpr bool is_composite = true;
    static constexpr u32 words = shape::count_words();
    // The type byte has room for only a small size. The shape always gives it.
    static constexpr u32 type = DEVLOG_SCALAR_COMPOSITE | (words < 8U ? words : 0U) << DEVLOG_TYPE_SHIFT;
    static constexpr u32 scalars = shape::sketch().scalars;
    static constexpr u64 sequence_bytes = shape::most_sequence_bytes();
    static constexpr shape_fault fault = shape::sketch().fault;

    template <u32 Word, u32 WordBefore, u32 String, int Precision, bool InItem, class Payload, class Value>
    static DEVLOG_INLINE void put([[maybe_unused]] Payload &values, [[maybe_unused]] const Value &value) {
        if constexpr (!InItem) {
            word_cursor cursor{values.words + Word};
            pack_composite(cursor, value);
        }
    }

    template <u32 Word, class Value>
    static DEVLOG_INLINE auto part_of(const Value &value) {
        if constexpr (shape::is_sequence)
            return sequence_of(value);
        else
            return borrowed<Value>{value};
    }
};

// A statement's text. `bytes` holds three strings: the file, the macro's arguments as they were written, and the
// format.
struct source_text {
    const char *bytes;
    u32 size;
    u32 line;
};

// Whether `written`, the text of a macro's argument, looks like a string literal. Any prefix, such as R, is skipped.
template <u32 Size>
DEVLOG_INLINE constexpr bool is_literal(const char (&written)[Size]) {
    u32 start = 0;
    while (is_one_of(written[start], "u8R"))
        ++start;
    return Size == 1 || (written[start] == '"' && written[Size > 1 ? Size - 2U : 0U] == '"');
}

DEVLOG_INLINE constexpr const char *format_of(source_text text) {
    const char *format = text.bytes;
    for (int skipped = 0; skipped < 2; ++format)
        skipped += *format == '\0' ? 1 : 0;
    return format;
}

// A statement's text with its composites' shapes after it.
template <class Source, class... Arguments>
struct shaped_source {
    template <u32 Room>
    static DEVLOG_INLINE constexpr shape_text<Room> spell() {
        constexpr source_text source = Source::text();
        shape_text<Room> text;
        text.line = source.line;
        for (u32 i = 0; i < source.size; ++i)
            text.add(source.bytes[i]);
        (Arguments::add_to(text), ...);
        text.add('\0');
        return text;
    }

    static DEVLOG_INLINE constexpr auto text() { return spell<spell<0>().size>(); }
};

template <class Source, class Indices, class... Args>
struct checked_arguments;

// Checks the arguments against the format, which is in Source::text(), and works out where each goes in a payload.
template <class Source, u32... Index, class... Args>
struct checked_arguments<Source, indices<Index...>, Args...> {
    static constexpr format_summary summary = summarise(format_of(Source::text()));
    static_assert(sizeof...(Args) <= DEVLOG_MAX_ARGS && summary.fault != format_fault::too_many,
                  "devlog: a statement takes at most 32 arguments");
    static_assert(summary.fault != format_fault::percent_n, "devlog: %n is not allowed");
    static_assert(summary.fault != format_fault::unknown_conversion,
                  "devlog: the format has an unknown conversion; write %% for a percent sign");
    static_assert(summary.fault != format_fault::none || summary.count == sizeof...(Args),
                  "devlog: the number of arguments differs from what the format asks for");

    template <u32 Nth>
    static constexpr wanted want = summary.wants[Nth < DEVLOG_MAX_ARGS ? Nth : DEVLOG_MAX_ARGS];
    template <u32 Nth>
    static constexpr int precision = summary.precisions[Nth < DEVLOG_MAX_ARGS ? Nth : DEVLOG_MAX_ARGS];

    template <u32 Nth, class T>
    using one = argument<want<Nth>, T>;
    template <shape_fault Fault>
    static constexpr bool has = (... || (one<Index, Args>::fault == Fault));

    static_assert(!has<shape_fault::too_wide>,
                  "devlog: an argument is wider than the integer that would be logged; log its parts, or cast it");
    static_assert(!has<shape_fault::unknown_type>,
                  "devlog: an argument has a type that can't be logged; specialise devlog::fields for a struct, or "
                  "write devlog::span(v.data(), v.size()) for a container");
    static_assert(!has<shape_fault::inner_sequence>,
                  "devlog: a span can't be a field or an element; make it an argument of its own");
    static_assert(!has<shape_fault::too_deep>, "devlog: an argument is nested more than 12 deep; log a part of it");
    static_assert(((one<Index, Args>::fault != shape_fault::none ||
                    suits(want<Index>, one<Index, Args>::type, one<Index, Args>::scalars)) &&
                   ...),
                  "devlog: an argument is the wrong kind for its conversion; %v takes any kind, and "
                  "devlog::span(pointer, count) logs what a pointer points at");

    template <u32 Nth>
    static constexpr u32 words_before = (0U + ... + (Index < Nth ? one<Index, Args>::words : 0U));
    template <u32 Nth>
    static constexpr u32 strings_before = (0U + ... + (Index < Nth && one<Index, Args>::is_string ? 1U : 0U));

    static constexpr u32 words = words_before<sizeof...(Args)>;
    static constexpr u32 strings = strings_before<sizeof...(Args)>;
    static constexpr u32 composite_words = (0U + ... + (one<Index, Args>::is_composite ? one<Index, Args>::words : 0U));
    static constexpr u64 sequence_bytes = (u64{0} + ... + one<Index, Args>::sequence_bytes);
    static constexpr bool is_item = sequence_bytes > 0 || composite_words > most_composite_words;
    using types = indices<one<Index, Args>::type...>;
    using source = conditional<composite_words == 0, Source, shaped_source<Source, one<Index, Args>...>>;

    static_assert(devlog_body_offset(32) + payload<words, strings>::most_bytes <= DEVLOG_MAX_ENTRY_BYTES &&
                      sequence_bytes <= DEVLOG_MAX_SEQUENCE_BYTES,
                  "devlog: a statement's arrays are too large for one record; split them over several statements, and "
                  "keep an element of a span within 128 bytes");

    // Gives a payload with `More` words to spare, or an item, which borrows from `all`. That may hold more arguments.
    template <u32 More = 0, class Tuple>
    static DEVLOG_INLINE auto gather([[maybe_unused]] const Tuple &all) {
        payload<words + More, strings> values{};
        (one<Index, Args>::template put<words_before<Index>, words_before<Index - 1U>, strings_before<Index>,
                                        precision<Index>, is_item>(values, nth<Index>(all)),
         ...);
        if constexpr (is_item)
            return item<decltype(values),
                        decltype(one<Index, Args>::template part_of<words_before<Index>>(nth<Index>(all)))...>{
                values, {{one<Index, Args>::template part_of<words_before<Index>>(nth<Index>(all))}...}};
        else
            return values;
    }
};

template <class Source, class... Args>
using arguments = checked_arguments<Source, typename count_to<sizeof...(Args)>::type, bare<Args>...>;

} // namespace devlog::detail

#endif
