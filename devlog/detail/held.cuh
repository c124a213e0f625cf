// Holds a statement's arguments: numbers by value, and arrays by reference, so that they keep their lengths.
#ifndef DEVLOG_DETAIL_HELD_CUH
#define DEVLOG_DETAIL_HELD_CUH

#include "composite.cuh"

#if defined(__clang__) && defined(__CUDA__) && !defined(__NVCC__) && !defined(__CUDACC_RTC__)
#define DEVLOG_DETAIL_CLANG_CUDA
#endif

namespace devlog::detail {

template <class T>
DEVLOG_INLINE T decayed(T);

// The type in which a value is kept: its own, or a reference if it is a C array or `Borrow` is set.
template <class T, bool Borrow>
struct keeping {
    using type = decltype(decayed(any<const T>()));
};
template <class T>
struct keeping<T, true> {
    using type = const T &;
};
template <class T, size_type Length>
struct keeping<T[Length], false> {
    using type = const T (&)[Length];
};
template <class T>
struct keeping<T[], false> {
    using type = const T *;
};

// In clang, threadIdx and its like can't be copied, but convert to a vector.
#ifdef DEVLOG_DETAIL_CLANG_CUDA
template <>
struct keeping<__cuda_builtin_threadIdx_t, false> : exactly<uint3> {};
template <>
struct keeping<__cuda_builtin_blockIdx_t, false> : exactly<uint3> {};
template <>
struct keeping<__cuda_builtin_blockDim_t, false> : exactly<uint3> {};
template <>
struct keeping<__cuda_builtin_gridDim_t, false> : exactly<uint3> {};
#endif

// A class that is logged part by part is not copied, since it may be large, and may lend out its own storage. An empty
// one is, because it is often a constant of the host's.
template <class T>
DEVLOG_INLINE constexpr bool is_borrowed() {
    if constexpr (__is_class(T))
        return !__is_empty(T) && (form_of<T>() == form::taught || form_of<T>() == form::array);
    else
        return false;
}

template <class... Args>
struct held {
    DEVLOG_INLINE held(const char * /* format */, typename exactly<Args>::type... args) : values{{args}...} {}
    tuple<Args...> values;
};

template <class T>
using kept = typename keeping<T, is_borrowed<T>()>::type;

// The macros write `DEVLOG_DETAIL_HOLD(format, arguments...)`. Each pair below has a second form that is a worse match.
// It serves only an array of variable length, to which no reference can be deduced.
#ifndef DEVLOG_DETAIL_CLANG_CUDA

// A function would have to take all the arguments by value, which turns an array into a pointer, or all by reference,
// which nvcc's device code can't do with a `static constexpr` member. A deduction guide can choose for each.
#define DEVLOG_DETAIL_HOLD ::devlog::detail::held
template <class... Args>
held(const char *, const Args &...) -> held<kept<Args>...>;
template <class... Args>
held(const void *, Args...) -> held<Args...>;

#else

// clang can take such references, and can't deduce a class from `blockIdx.x`, which is a property there.
#define DEVLOG_DETAIL_HOLD ::devlog::detail::hold
template <class... Args>
DEVLOG_INLINE held<kept<Args>...> hold(const char *format, const Args &...args) {
    return {format, args...};
}
template <class... Args>
DEVLOG_INLINE held<Args...> hold(const void *, Args... args) {
    return {"", args...};
}

#endif

// A field may be a temporary, or a local variable of `of`, so each is copied.
template <class T>
DEVLOG_INLINE bare<T> copy_of(const T &field) {
    return field;
}

template <class T, size_type Length>
DEVLOG_INLINE array_copy<bare<T>[Length]> copy_of(const T (&field)[Length]) {
    array_copy<bare<T>[Length]> copy;
    copy_bits(copy, const_cast<const bare<T>(&)[Length]>(field));
    return copy;
}

template <class Names, u32... Index, class... Fields>
DEVLOG_INLINE auto list_fields(Names, const slots<indices<Index...>, Fields...> &values) {
    return field_list<Names, decltype(copy_of(nth<Index>(values)))...>{{{copy_of(nth<Index>(values))}...}};
}

struct nothing {};

// Carries a statement's types, without evaluating its arguments. A macro writes `true ? nothing{} : types_of(...)`,
// which has this type although only the first operand runs.
template <class Source, class... Args>
struct statement_types {
    DEVLOG_INLINE statement_types(nothing) {}
};

template <class Source, class... Args>
DEVLOG_INLINE statement_types<Source, Args...> types_of(Source, const char * /* function */, const held<Args...> &) {
    return nothing{};
}

} // namespace devlog::detail

#endif
