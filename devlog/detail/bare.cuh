// The macros under DEVLOG_DISABLE, for a C++ standard or a GPU that is too old for the rest of the header. They keep
// what a program relies on, and check no format. This file is C++98, but for its variadic macros.
#ifndef DEVLOG_DETAIL_BARE_CUH
#define DEVLOG_DETAIL_BARE_CUH

#ifdef __CUDACC__
#define DEVLOG_DETAIL_ANYWHERE __host__ __device__ inline
#else
#define DEVLOG_DETAIL_ANYWHERE inline
#endif

// These use their arguments without evaluating them, so a variable that is only logged draws no warning.
#if __cplusplus >= 201103L
#define DEVLOG_DETAIL_IGNORE(...) (false ? ::devlog::detail::ignore(__VA_ARGS__) : void())
#define DEVLOG_DETAIL_CONSTANT constexpr
#else
#define DEVLOG_DETAIL_IGNORE(...) static_cast<void>(sizeof(::devlog::detail::ignore(__VA_ARGS__)))
#define DEVLOG_DETAIL_CONSTANT
#endif
#define DEVLOG_DETAIL_FIRST(first, ...) first
#define DEVLOG_DETAIL_REST(first, ...) __VA_ARGS__

#define DEVLOG(...) DEVLOG_DETAIL_IGNORE(__VA_ARGS__)
#define DEVLOG_DEBUG DEVLOG
#define DEVLOG_WARN DEVLOG
#define DEVLOG_ERROR DEVLOG
#define DEVLOG_TILE DEVLOG
#define DEVLOG_ONCE DEVLOG
#define DEVLOG_EVERY DEVLOG
#define DEVLOG_SPAN DEVLOG
#define DEVLOG_MARK DEVLOG
#define DEVLOG_ASSERT DEVLOG
#define DEVLOG_DASSERT DEVLOG
#define DEVLOG_PROGRESS_ADD DEVLOG
#define DEVLOG_FIELDS(...) (DEVLOG_DETAIL_IGNORE(__VA_ARGS__), 0)

#define DEVLOG_EXPECT(...)                                                                                             \
    ::devlog::detail::given(DEVLOG_DETAIL_FIRST(__VA_ARGS__, ~)                                                        \
                                ? true                                                                                 \
                                : (DEVLOG_DETAIL_IGNORE(DEVLOG_DETAIL_REST(__VA_ARGS__, 0)), false))
#define DEVLOG_EXPECT_FINITE(...) ::devlog::detail::finite_test::passes(__VA_ARGS__)

#define DEVLOG_WAIT(condition, ...)                                                                                    \
    do {                                                                                                               \
        DEVLOG_DETAIL_IGNORE(__VA_ARGS__);                                                                             \
    } while (!(condition))

#if __cplusplus >= 201103L
#define DEVLOG_LAUNCH(kernel, ...) ::devlog::detail::launcher_for(#kernel, kernel)(__VA_ARGS__)
#else
// clang-format off
#define DEVLOG_LAUNCH(kernel, grid, block, shared_bytes, stream, ...)                                                  \
    ((kernel)<<<grid, block, shared_bytes, stream>>>(__VA_ARGS__), cudaPeekAtLastError())
// clang-format on
#endif

namespace devlog {

template <class T, class = void>
struct fields {};

namespace detail {

#if __cplusplus >= 201103L
template <class... Args>
DEVLOG_DETAIL_ANYWHERE void ignore(const Args &...) {}
#else
char ignore(...);
#endif

DEVLOG_DETAIL_ANYWHERE DEVLOG_DETAIL_CONSTANT bool given(bool condition) {
    return condition;
}

template <class T>
struct bare_span {
    const T *first;
    long count;
    long stride;
};

// The overloads are members so that each can call those that come after it.
struct finite_test {
    // It tests bits, because -ffast-math lets a compiler assume that every value is finite.
    static DEVLOG_DETAIL_ANYWHERE bool passes(double number) {
        union {
            double whole;
            unsigned halves[2];
        } parts = {number};
        return (parts.halves[1] & 0x7ff00000U) != 0x7ff00000U;
    }

    // This takes a float, and any class that converts to one.
    template <class T>
    static DEVLOG_DETAIL_ANYWHERE bool passes(const T &number) {
        return passes(static_cast<double>(static_cast<float>(number)));
    }

#ifdef __CUDACC__
    static DEVLOG_DETAIL_ANYWHERE bool passes(float2 v) {
        return passes(v.x) && passes(v.y);
    }
    static DEVLOG_DETAIL_ANYWHERE bool passes(double2 v) {
        return passes(v.x) && passes(v.y);
    }
    static DEVLOG_DETAIL_ANYWHERE bool passes(float3 v) {
        return passes(v.x) && passes(v.y) && passes(v.z);
    }
    static DEVLOG_DETAIL_ANYWHERE bool passes(float4 v) {
        return passes(v.x) && passes(v.y) && passes(v.z) && passes(v.w);
    }
#endif

    template <class T>
    static DEVLOG_DETAIL_ANYWHERE bool passes(const bare_span<T> &all) {
        for (long i = 0; all.first && i < all.count; ++i)
            if (!passes(all.first[i * all.stride]))
                return false;
        return true;
    }

    template <class T, unsigned long Length>
    static DEVLOG_DETAIL_ANYWHERE bool passes(const T (&array)[Length]) {
        bool all = true;
        for (unsigned long i = 0; i < Length; ++i)
            all &= passes(array[i]);
        return all;
    }

    template <template <class, unsigned long> class Array, class T, unsigned long Length>
    static DEVLOG_DETAIL_ANYWHERE bool passes(const Array<T, Length> &array) {
        return passes(reinterpret_cast<const T(&)[Length]>(array));
    }
};

} // namespace detail

template <class T, class Count, class Stride>
DEVLOG_DETAIL_ANYWHERE detail::bare_span<T> span(const T *first, Count count, Stride stride) {
    const detail::bare_span<T> all = {first, static_cast<long>(count), static_cast<long>(stride)};
    return all;
}

template <class T, class Count>
DEVLOG_DETAIL_ANYWHERE detail::bare_span<T> span(const T *first, Count count) {
    return devlog::span(first, count, 1);
}

} // namespace devlog

#endif
