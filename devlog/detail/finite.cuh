// Looks for a NaN or an infinity in a number, an array or a sequence, for DEVLOG_EXPECT_FINITE.
//
// It tests bits and not values, because -ffast-math lets a compiler assume that every value is finite.
#ifndef DEVLOG_DETAIL_FINITE_CUH
#define DEVLOG_DETAIL_FINITE_CUH

#include "failure.cuh"

namespace devlog::detail {

// Where a floating type keeps its parts in its highest word. A number isn't finite if all the bits of `special` are
// set.
struct float_layout {
    u32 sign;
    u32 special;
    u32 nan; // Such a number is a NaN if any of these bits is set.
};

DEVLOG_INLINE constexpr float_layout layout_of(u32 scalar) {
    switch (scalar) {
    case DEVLOG_SCALAR_E4M3:
        return {0x80U, 0x7fU, 0x7fU};
    case DEVLOG_SCALAR_E5M2:
        return {0x80U, 0x7cU, 0x3U};
    case DEVLOG_SCALAR_F16:
        return {0x8000U, 0x7c00U, 0x3ffU};
    case DEVLOG_SCALAR_BF16:
        return {0x8000U, 0x7f80U, 0x7fU};
    case DEVLOG_SCALAR_F32:
        return {0x80000000U, 0x7f800000U, 0x7fffffU};
    default:
        return {0x80000000U, 0x7ff00000U, 0xfffffU};
    }
}

// A visitor that calls `Check::number` with the highest word of each floating-point number, and its other bits.
template <class Check>
struct float_visitor : Check {
    template <class T>
    DEVLOG_INLINE void scalar(T value) {
        const auto part = pack(value);
        constexpr u32 type = decltype(part)::type;
        constexpr u32 kind = type & DEVLOG_SCALAR_MASK;
        if constexpr ((scalar_set(type) & floating_scalars) != 0) {
            constexpr u32 words = kind == DEVLOG_SCALAR_F64 ? 2U : 1U;
            DEVLOG_UNROLLED
            for (u32 i = 0; i < devlog_type_words(type); i += words)
                Check::template number<kind>(part.words[i + words - 1U], words == 2 ? part.words[i] : 0U);
        }
    }

    DEVLOG_INLINE void end_field() const {}
};

// Notes whether any number isn't finite. That takes two instructions for each float.
struct finite_screen {
    static constexpr u32 threshold = 0xff000000U; // This is a float's exponent, once its sign is shifted out.
    u32 largest = 0;

    template <u32 Scalar>
    DEVLOG_INLINE void number(u32 high, u32) {
        constexpr u32 special = layout_of(Scalar).special;
        const u32 key = Scalar == DEVLOG_SCALAR_F32 ? high + high : (high & special) + (threshold - special);
        largest = key > largest ? key : largest;
    }
};

// Finds the first number that isn't finite.
struct finite_search {
    u64 index = 0; // How many numbers came before it
    u32 bits = 0;  // That number as a float, or 0 if there is none

    template <u32 Scalar>
    DEVLOG_INLINE void number(u32 high, u32 low) {
        constexpr float_layout layout = layout_of(Scalar);
        const u32 as_float = Scalar == DEVLOG_SCALAR_F32        ? high
                             : ((high & layout.nan) | low) != 0 ? 0x7fc00000U
                             : (high & layout.sign) != 0        ? 0xff800000U
                                                                : 0x7f800000U;
        bits = bits == 0 && (high & layout.special) == layout.special ? as_float : bits;
        index += bits == 0 ? 1U : 0U;
    }
};

template <class T>
DEVLOG_INLINE finite_search find_not_finite(const T &value) {
    float_visitor<finite_search> found;
    if constexpr (reads_as_sequence<bare<T>>()) {
        const auto all = sequence_of(value);
        DEVLOG_ROLLED
        for (u64 row = 0; all.readable && row < all.rows && found.bits == 0; ++row) {
            DEVLOG_ROLLED
            for (u64 column = 0; column < all.columns && found.bits == 0; ++column)
                detail::visit(found, all.read(row, column));
        }
    } else {
        float_visitor<finite_screen> screen;
        detail::visit(screen, value);
        if (__builtin_expect(screen.largest >= finite_screen::threshold, 0))
            detail::visit(found, value);
    }
    return found;
}

template <bool On, u64 Function, class Alone, class Indexed, class... Args>
DEVLOG_INLINE bool expect_finite(Alone, Indexed, [[maybe_unused]] const char *function, const held<Args...> &args) {
    static_assert(sizeof...(Args) == 1, "devlog: DEVLOG_EXPECT_FINITE takes one argument, and no message");
    using checked = argument<wanted::floating, bare<decltype(nth<0>(args.values))>>;
    static_assert(checked::fault == shape_fault::none && (checked::scalars & floating_scalars) != 0,
                  "devlog: DEVLOG_EXPECT_FINITE takes floating-point numbers: one, an array, or "
                  "devlog::span(pointer, count)");
    const finite_search found = find_not_finite(nth<0>(args.values));
    if (__builtin_expect(On && found.bits != 0, 0) && started()) {
        float value = 0;
        copy_bits(value, found.bits);
        if constexpr (!checked::is_composite && checked::type >> DEVLOG_TYPE_SHIFT == 1U)
            fail<DEVLOG_SITE_EXPECT, Function>(Alone{}, function, DEVLOG_DETAIL_HOLD("", value, ""));
        else
            fail<DEVLOG_SITE_EXPECT, Function>(Indexed{}, function, DEVLOG_DETAIL_HOLD("", found.index, value, ""));
    }
    return found.bits == 0;
}

} // namespace devlog::detail

#endif
