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

// A visitor that notes whether any number isn't finite. With `Locates`, it also notes the first such number, which
// takes several instructions more for each.
template <bool Locates>
struct finite_check {
    bool failed = false;
    u64 index = 0; // How many numbers came before the first bad one
    u32 bits = 0;  // That number, as a float

    template <class T>
    DEVLOG_INLINE void scalar(T value) {
        const auto part = pack(value);
        constexpr u32 type = decltype(part)::type;
        if constexpr ((scalar_set(type) & floating_scalars) != 0) {
            constexpr float_layout layout = layout_of(type & DEVLOG_SCALAR_MASK);
            constexpr u32 words = (type & DEVLOG_SCALAR_MASK) == DEVLOG_SCALAR_F64 ? 2U : 1U;
            DEVLOG_UNROLLED
            for (u32 i = 0; i < devlog_type_words(type); i += words) {
                const u32 high = part.words[i + words - 1U];
                const bool nan = ((high & layout.nan) | (words == 2 ? part.words[i] : 0U)) != 0;
                if (Locates && !failed)
                    bits = nan ? 0x7fc00000U : (high & layout.sign) != 0 ? 0xff800000U : 0x7f800000U;
                failed |= (high & layout.special) == layout.special;
                index += Locates && !failed ? 1U : 0U;
            }
        }
    }

    DEVLOG_INLINE void end_field() const {}
};

template <class T>
DEVLOG_INLINE finite_check<true> find_not_finite(const T &value) {
    finite_check<true> found;
    if constexpr (reads_as_sequence<bare<T>>()) {
        const auto all = sequence_of(value);
        DEVLOG_ROLLED
        for (u64 row = 0; all.readable && row < all.rows && !found.failed; ++row) {
            DEVLOG_ROLLED
            for (u64 column = 0; column < all.columns && !found.failed; ++column)
                detail::visit(found, all.read(row, column));
        }
    } else {
        finite_check<false> quick;
        detail::visit(quick, value);
        if (__builtin_expect(quick.failed, 0))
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
    const finite_check<true> found = find_not_finite(nth<0>(args.values));
    if (__builtin_expect(On && found.failed, 0) && started()) {
        float value = 0;
        copy_bits(value, found.bits);
        if constexpr (!checked::is_composite && checked::type >> DEVLOG_TYPE_SHIFT == 1U)
            fail<DEVLOG_SITE_EXPECT, Function>(Alone{}, function, held("", value, ""));
        else
            fail<DEVLOG_SITE_EXPECT, Function>(Indexed{}, function, held("", found.index, value, ""));
    }
    return !found.failed;
}

} // namespace devlog::detail

#endif
