// Maps an argument's C++ type to a type byte, and its value to 32-bit words. It uses no standard header.
#ifndef DEVLOG_DETAIL_ARGUMENT_CUH
#define DEVLOG_DETAIL_ARGUMENT_CUH

#include "port.cuh"

// These types are only declared, because their headers are slow to compile, and their conversions can be switched off.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8x2_e4m3;
struct __nv_fp8x4_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8x2_e5m2;
struct __nv_fp8x4_e5m2;
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

namespace devlog::detail {

// This stands in for std::declval.
template <class T>
DEVLOG_INLINE T &any();

template <class A, class B>
constexpr bool same = false;
template <class A>
constexpr bool same<A, A> = true;

template <class T, class... Options>
constexpr bool among = (same<T, Options> || ...);

template <class T>
constexpr bool is_pointer = same<T, decltype(nullptr)>;
template <class T>
constexpr bool is_pointer<T *> = true;

template <class T>
constexpr bool is_string =
    among<T, char *, const char *, signed char *, const signed char *, unsigned char *, const unsigned char *>;

template <class T>
constexpr bool is_integer = among<T, signed char, unsigned char, short, unsigned short, int, unsigned, long,
                                  unsigned long, long long, unsigned long long, wchar_t, char16_t, char32_t>;

template <class T, class To, class = void>
constexpr bool converts = false;
template <class T, class To>
constexpr bool converts<T, To, decltype(void(any<T>().operator To()))> = true;

template <class T, class To, class... Rest>
DEVLOG_INLINE auto first_conversion(T &value) {
    if constexpr (converts<T, To>)
        return value.operator To();
    else if constexpr (sizeof...(Rest) > 0)
        return first_conversion<T, Rest...>(value);
}

// Returns the number that a wrapper such as at::Half converts to, or void. The widest conversion is preferred, except
// that a class too small to hold a double is taken as a float.
template <class T>
DEVLOG_INLINE auto unwrap(T &value) {
    if constexpr (sizeof(T) <= sizeof(float) && converts<T, float>)
        return value.operator float();
    else
        return first_conversion<T, double, float, long long, unsigned long long, long, unsigned long, int, unsigned,
                                short, unsigned short, signed char, unsigned char, char, bool, __half, __nv_bfloat16>(
            value);
}

#if defined(__SIZEOF_INT128__) && (!defined(__CUDACC_RTC__) || defined(__CUDACC_RTC_INT128__))
template <class T>
constexpr u32 scalar_of_128_bits = same<T, __int128_t>    ? u32{DEVLOG_SCALAR_I128}
                                   : same<T, __uint128_t> ? u32{DEVLOG_SCALAR_U128}
                                                          : 0U;
template <class T>
constexpr bool has_128_bits = converts<T, __int128_t> || converts<T, __uint128_t>;
#else
template <class T>
constexpr u32 scalar_of_128_bits = 0;
template <class T>
constexpr bool has_128_bits = false;
#endif

template <class T>
constexpr u32 scalar_of_fp8 = among<T, __nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3>   ? u32{DEVLOG_SCALAR_E4M3}
                              : among<T, __nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2> ? u32{DEVLOG_SCALAR_E5M2}
                                                                                          : 0U;

#define DEVLOG_DETAIL_HAS(member)                                                                                      \
    template <class T, class = void>                                                                                   \
    constexpr u32 has_##member = 0;                                                                                    \
    template <class T>                                                                                                 \
    constexpr u32 has_##member<T, decltype(void(any<T>().member))> = 1;
DEVLOG_DETAIL_HAS(x)
DEVLOG_DETAIL_HAS(y)
DEVLOG_DETAIL_HAS(z)
DEVLOG_DETAIL_HAS(w)
DEVLOG_DETAIL_HAS(lo)
DEVLOG_DETAIL_HAS(hi)
DEVLOG_DETAIL_HAS(low)
DEVLOG_DETAIL_HAS(high)
#undef DEVLOG_DETAIL_HAS

// Whether shifting a T gives another T, which only a class that is itself an integer does.
template <class T, class = void>
constexpr bool shifts = false;
template <class T>
constexpr bool shifts<T, decltype(void(any<T>() >> 1))> = among<decltype(any<T>() >> 1), T, const T>;

// Whether logging a T would drop part of a number. Size alone doesn't tell: a handle may keep a generation beside its
// id, a proxy holds a pointer, and a wrapper may be padded. So a class that is larger than the integer it converts to
// is refused only if it shows that all of it is one number, by shifting as one or by naming its two halves.
template <class T>
DEVLOG_INLINE constexpr bool too_wide() {
    using number = decltype(unwrap(any<T>()));
    if constexpr (!is_integer<number>)
        return has_128_bits<T> && same<number, void>;
    else if constexpr (sizeof(T) > sizeof(number) && __has_unique_object_representations(T))
        return has_128_bits<T> || shifts<T> || has_lo<T> * has_hi<T> + has_low<T> * has_high<T> != 0;
    else
        return has_128_bits<T>;
}

// Counts a vector's components, or returns 0. A vector is a struct of x, y, z and w, or the first few, and nothing
// else.
template <class T>
DEVLOG_INLINE constexpr u32 components() {
    if constexpr (has_x<T> == 1) {
        constexpr u32 count = 1U + has_y<T> * (1U + has_z<T> * (1U + has_w<T>));
        return sizeof(T) == count * sizeof(any<T>().x) ? count : 0;
    } else {
        return 0;
    }
}

// An argument as a writer stores it. A Type of 0 means that the argument can't be logged.
template <u32 Type>
struct packed {
    static constexpr u32 type = Type;
    u32 words[Type != 0 ? devlog_type_words(Type) : 1];
};

// Copies the bytes of `from` to the start of `to`.
template <class To, class From>
DEVLOG_INLINE void copy_bits(To &to, const From &from) {
#ifdef __CUDA_ARCH__
    memcpy(&to, &from, sizeof from);
#else
    __builtin_memcpy(&to, &from, sizeof from);
#endif
}

template <u32 Scalar, u32 Components = 1, class T>
DEVLOG_INLINE auto pack_bits(T value) {
    packed<Scalar | Components << DEVLOG_TYPE_SHIFT> result{};
    copy_bits(result.words, value);
    return result;
}

// Gives each byte of an FP8 number or vector a word of its own.
template <class T>
DEVLOG_INLINE auto pack_fp8(T value) {
    auto result = pack_bits<scalar_of_fp8<T>, sizeof(T)>(value);
    DEVLOG_UNROLLED
    for (u32 i = sizeof(T); i-- > 0;)
        result.words[i] = result.words[0] >> i * 8U & 0xffU;
    return result;
}

template <class... Parts>
DEVLOG_INLINE auto pack_vector(Parts... parts) {
    constexpr u32 type = (Parts::type | ...);
    constexpr bool plain = ((Parts::type == type) && ...) && type >> DEVLOG_TYPE_SHIFT == 1U;
    constexpr u32 count = sizeof...(Parts);
    packed<plain ? (type & DEVLOG_SCALAR_MASK) | count << DEVLOG_TYPE_SHIFT : 0> result{};
    if constexpr (plain) {
        constexpr u32 last = devlog_type_words(type) - 1U;
        u32 *to = result.words;
        ((to[0] = parts.words[0], to[last] = parts.words[last], to += last + 1U), ...);
    }
    return result;
}

template <class T>
DEVLOG_INLINE auto pack(T value) {
    if constexpr (same<T, bool>)
        return pack_bits<DEVLOG_SCALAR_BOOL>(value ? 1U : 0U);
    else if constexpr (same<T, char>)
        return pack_bits<DEVLOG_SCALAR_CHAR>(+value);
    else if constexpr (is_integer<T>) {
        constexpr bool is_signed = among<decltype(+value), int, long, long long>;
        constexpr u32 narrow = is_signed ? DEVLOG_SCALAR_I32 : DEVLOG_SCALAR_U32;
        constexpr u32 wide = is_signed ? DEVLOG_SCALAR_I64 : DEVLOG_SCALAR_U64;
        return pack_bits < sizeof(T) == sizeof(u64) ? wide : narrow > (+value);
    } else if constexpr (__is_enum(T))
        return pack(static_cast<__underlying_type(T)>(value));
    else if constexpr (same<T, float>)
        return pack_bits<DEVLOG_SCALAR_F32>(value);
    else if constexpr (same<T, double>)
        return pack_bits<DEVLOG_SCALAR_F64>(value);
    else if constexpr (same<T, __half>)
        return pack_bits<DEVLOG_SCALAR_F16>(value);
    else if constexpr (same<T, __nv_bfloat16>)
        return pack_bits<DEVLOG_SCALAR_BF16>(value);
    else if constexpr (scalar_of_fp8<T> != 0)
        return pack_fp8(value);
    else if constexpr (scalar_of_128_bits<T> != 0)
        return pack_bits<scalar_of_128_bits<T>, 2>(value);
    else if constexpr (is_pointer<T>)
        return pack_bits<DEVLOG_SCALAR_POINTER>(reinterpret_cast<u64>(value));
    else if constexpr (too_wide<T>())
        return packed<0>{};
    else if constexpr (!same<decltype(unwrap(value)), void>)
        return pack(unwrap(value));
    else if constexpr (components<T>() == 1)
        return pack(value.x);
    else if constexpr (components<T>() == 2)
        return pack_vector(pack(value.x), pack(value.y));
    else if constexpr (components<T>() == 3)
        return pack_vector(pack(value.x), pack(value.y), pack(value.z));
    else if constexpr (components<T>() == 4)
        return pack_vector(pack(value.x), pack(value.y), pack(value.z), pack(value.w));
    else
        return packed<0>{};
}

} // namespace devlog::detail

#endif
