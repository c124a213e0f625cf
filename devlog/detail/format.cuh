// Reads a printf format at compile time, to learn what each argument must be.
#ifndef DEVLOG_DETAIL_FORMAT_CUH
#define DEVLOG_DETAIL_FORMAT_CUH

#include "port.cuh"

namespace devlog::detail {

enum class wanted : u8 { nothing, integer, floating, pointer, string, anything, star };
enum class format_fault : u8 { none, percent_n, unknown_conversion, too_many };

constexpr int no_precision = -1;
constexpr int star_precision = -2;

struct format_summary {
    u32 count = 0;
    format_fault fault = format_fault::none;
    wanted wants[DEVLOG_MAX_ARGS + 1U] = {};
    int precisions[DEVLOG_MAX_ARGS + 1U] = {};

    DEVLOG_INLINE constexpr void add(wanted want, int precision) {
        if (count == DEVLOG_MAX_ARGS) {
            fault = format_fault::too_many;
            return;
        }
        wants[count] = want;
        precisions[count++] = precision;
    }
};

DEVLOG_INLINE constexpr bool is_one_of(char letter, const char *letters) {
    while (*letters != '\0' && *letters != letter)
        ++letters;
    return *letters != '\0';
}

// Reads a width or a precision.
DEVLOG_INLINE constexpr int read_amount(const char *&text, format_summary &summary) {
    if (*text == '*') {
        ++text;
        summary.add(wanted::star, no_precision);
        return star_precision;
    }
    int amount = 0;
    for (; *text >= '0' && *text <= '9'; ++text)
        amount = amount < 100000 ? amount * 10 + (*text - '0') : amount;
    return amount;
}

DEVLOG_INLINE constexpr wanted wanted_by(char conversion) {
    return is_one_of(conversion, "diuoxXc")    ? wanted::integer
           : is_one_of(conversion, "fFeEgGaA") ? wanted::floating
           : conversion == 'p'                 ? wanted::pointer
           : conversion == 's'                 ? wanted::string
           : conversion == 'v'                 ? wanted::anything
                                               : wanted::nothing;
}

DEVLOG_INLINE constexpr format_summary summarise(const char *text) {
    format_summary summary;
    while (*text != '\0' && summary.fault == format_fault::none) {
        if (*text++ != '%')
            continue;
        if (*text == '%') {
            ++text;
            continue;
        }
        while (is_one_of(*text, "-+ #0"))
            ++text;
        read_amount(text, summary);
        const int precision = *text == '.' ? read_amount(++text, summary) : no_precision;
        while (is_one_of(*text, "hljztL"))
            ++text;
        if (wanted_by(*text) != wanted::nothing)
            summary.add(wanted_by(*text++), precision);
        else
            summary.fault = *text == 'n' ? format_fault::percent_n : format_fault::unknown_conversion;
    }
    return summary;
}

// Returns a set of scalars, as a mask.
template <class... Scalars>
DEVLOG_INLINE constexpr u32 scalar_set(Scalars... scalars) {
    return (0U | ... | (1U << (static_cast<u32>(scalars) & DEVLOG_SCALAR_MASK)));
}

constexpr u32 floating_scalars = scalar_set(DEVLOG_SCALAR_E4M3, DEVLOG_SCALAR_E5M2, DEVLOG_SCALAR_F16,
                                            DEVLOG_SCALAR_BF16, DEVLOG_SCALAR_F32, DEVLOG_SCALAR_F64);
constexpr u32 integer_scalars = ~(floating_scalars | scalar_set(DEVLOG_SCALAR_STRING, DEVLOG_SCALAR_POINTER));

// Whether an argument may stand where the format wants `want`. It has this type byte, and is made of these scalars.
DEVLOG_INLINE constexpr bool suits(wanted want, u32 type, u32 scalars) {
    switch (want) {
    case wanted::integer:
        return (scalars & ~integer_scalars) == 0;
    case wanted::star:
        return scalars == scalar_set(type) && (scalars & ~integer_scalars) == 0 && type >> DEVLOG_TYPE_SHIFT == 1U;
    case wanted::floating:
        return (scalars & ~floating_scalars) == 0;
    case wanted::pointer:
        return scalars == scalar_set(DEVLOG_SCALAR_POINTER);
    case wanted::string:
        return scalars == scalar_set(DEVLOG_SCALAR_STRING);
    default:
        return true;
    }
}

} // namespace devlog::detail

#endif
