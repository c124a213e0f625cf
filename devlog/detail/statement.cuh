// Checks a statement against its format at compile time, and gathers one thread's values.
#ifndef DEVLOG_DETAIL_STATEMENT_CUH
#define DEVLOG_DETAIL_STATEMENT_CUH

#include "argument.cuh"
#include "format.cuh"

namespace devlog::detail {

constexpr u32 string_type = DEVLOG_SCALAR_STRING | 1U << DEVLOG_TYPE_SHIFT;

// Holds one thread's values. Statements of the same shape share this type, so they share one instance of the writer.
template <u32 Words, u32 Strings, u32 StringBytes = DEVLOG_MAX_STRING_BYTES>
struct payload {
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

// Puts an argument in a payload. The indices are constants, which keeps the payload in registers.
template <u32 Word, u32 WordBefore, u32 String, bool AsString, int Precision, class Payload, class T>
DEVLOG_INLINE void put(Payload &values, T value) {
    if constexpr (!AsString) {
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

template <u32... Index>
struct indices {};

template <u32 Count, u32... Index>
struct count_to : count_to<Count - 1U, Count - 1U, Index...> {};

template <u32... Index>
struct count_to<0, Index...> {
    using type = indices<Index...>;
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

    // Under %v only a pointer to char is a string. A pointer to signed or unsigned char is logged as an address.
    template <u32 Nth, class T>
    static constexpr bool as_string =
        want<Nth> == wanted::string ? is_string<T> : want<Nth> == wanted::anything &&among<T, char *, const char *>;
    template <u32 Nth, class T>
    static constexpr u32 type = as_string<Nth, T> ? string_type : decltype(pack(any<T>()))::type;

    static_assert((!too_wide<Args>() && ...),
                  "devlog: an argument is wider than the integer that would be logged; log its parts, or cast it");
    static_assert(((type<Index, Args> != 0 || too_wide<Args>()) && ...),
                  "devlog: an argument has a type that can't be logged");
    static_assert(((type<Index, Args> == 0 || suits(want<Index>, type<Index, Args>)) && ...),
                  "devlog: an argument is the wrong kind for its conversion; %v takes any kind");

    template <u32 Nth>
    static constexpr u32 words_before = (0U + ... + (Index < Nth ? devlog_type_words(type<Index, Args>) : 0U));
    template <u32 Nth>
    static constexpr u32 strings_before = (0U + ... + (Index < Nth && as_string<Index, Args> ? 1U : 0U));

    static constexpr u32 words = words_before<sizeof...(Args)>;
    static constexpr u32 strings = strings_before<sizeof...(Args)>;
    using types = indices<type<Index, Args>...>;

    static DEVLOG_INLINE payload<words, strings> gather(Args... args) {
        payload<words, strings> values{};
        (put<words_before<Index>, words_before<Index - 1U>, strings_before<Index>, as_string<Index, Args>,
             precision<Index>>(values, args),
         ...);
        return values;
    }
};

template <class Source, class... Args>
using arguments = checked_arguments<Source, typename count_to<sizeof...(Args)>::type, Args...>;

} // namespace devlog::detail

#endif
