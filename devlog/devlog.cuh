// The statements of devlog, for kernels and for host code. docs/macros.md is their manual.
//
//   DEVLOG("tile %d sum %f", tile, sum);            also DEVLOG_DEBUG, DEVLOG_WARN and DEVLOG_ERROR
//   DEVLOG("row %.2f", devlog::span(row, n));       arrays, spans and structs are one argument each
//   DEVLOG_TILE("scores", first, rows, columns, row_stride);
//   DEVLOG_ONCE("tile %d", t);                      also DEVLOG_EVERY(1000, "step %d", k)
//   DEVLOG_SPAN("main loop k=%d", k);               records how long this warp takes to leave the scope
//   DEVLOG_ASSERT(i < n, "i=%d n=%d", i, n);        records, then stops the kernel; the message is optional
//   if (!DEVLOG_EXPECT(i < n, "i=%d", i)) return;   records a failure, and gives the condition
//   DEVLOG_DASSERT(i < n, "i=%d", i);               is an assertion that NDEBUG turns off
//   DEVLOG_EXPECT_FINITE(fragment);                 fails at the first NaN or infinity
//   DEVLOG_MARK("wait full[%d]", stage);            says where this warp is, until the scope ends
//   DEVLOG_WAIT(full[s] != 0, "full[%d]", s);       spins until true, and is a mark once it has waited long
//   DEVLOG_PROGRESS_ADD("rows", 1, total_rows);     adds to this statement's bar
//   DEVLOG_LAUNCH(kernel, grid, block, shared_bytes, stream, args...);
//
// A format is a string literal. Names with DETAIL or detail in them are not part of the interface.
#ifndef DEVLOG_DEVLOG_CUH
#define DEVLOG_DEVLOG_CUH

#if defined(DEVLOG_DISABLE) && (__cplusplus < 201703L || (defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700))
#define DEVLOG_DETAIL_BARE
#include "detail/bare.cuh"
#include "level.h"
#elif __cplusplus < 201703L
#error                                                                                                                 \
    "devlog.cuh needs C++17: add -std=c++17 (in CuPy, options=('-std=c++17',)), or compile it out with -DDEVLOG_DISABLE"
#else
#include "detail/counter.cuh"
#include "detail/finite.cuh"
#include "detail/log.cuh"
#include "detail/mark.cuh"
#include "detail/progress.cuh"
#include "detail/span.cuh"
#endif

#ifndef __CUDACC_RTC__
#include "devlog.h"
#if defined(__CUDACC__) && __cplusplus >= 201103L
#include "detail/launch.cuh"
#endif
#endif

#ifndef DEVLOG_DETAIL_BARE

#ifndef DEVLOG_MIN_LEVEL
#define DEVLOG_MIN_LEVEL DEVLOG_LEVEL_DEBUG
#endif

// A statement that is compiled out is still checked, and still uses its arguments, so it draws no warning.
#ifdef DEVLOG_DISABLE
#define DEVLOG_DETAIL_ON false
#else
#define DEVLOG_DETAIL_ON true
#endif

// From version 22, clang's -Wpedantic warns of __COUNTER__.
#if defined(__clang__) && __clang_major__ >= 22 && !defined(__NVCC__) && !defined(__CUDACC_RTC__)
#define DEVLOG_DETAIL_ALLOW_COUNTER                                                                                    \
    _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"")
#define DEVLOG_DETAIL_END_ALLOW _Pragma("clang diagnostic pop")
#else
#define DEVLOG_DETAIL_ALLOW_COUNTER
#define DEVLOG_DETAIL_END_ALLOW
#endif

// Each public macro turns its arguments into text itself, before any macros in them are expanded.
#define DEVLOG(...) DEVLOG_DETAIL_LOG(DEVLOG_LEVEL_INFO, #__VA_ARGS__, __VA_ARGS__)
#define DEVLOG_DEBUG(...) DEVLOG_DETAIL_LOG(DEVLOG_LEVEL_DEBUG, #__VA_ARGS__, __VA_ARGS__)
#define DEVLOG_WARN(...) DEVLOG_DETAIL_LOG(DEVLOG_LEVEL_WARN, #__VA_ARGS__, __VA_ARGS__)
#define DEVLOG_ERROR(...) DEVLOG_DETAIL_LOG(DEVLOG_LEVEL_ERROR, #__VA_ARGS__, __VA_ARGS__)

#define DEVLOG_TILE(label, ...)                                                                                        \
    (DEVLOG_DETAIL_LOGS(DEVLOG_LEVEL_INFO)                                                                             \
         ? ::devlog::detail::log_tile<DEVLOG_DETAIL_FUNCTION>(DEVLOG_DETAIL_SOURCE(#label, label),                     \
                                                              ::devlog::detail::matrix(__VA_ARGS__))                   \
         : void())

#define DEVLOG_ONCE(...)                                                                                               \
    (DEVLOG_DETAIL_LOGS(DEVLOG_LEVEL_INFO) && DEVLOG_DETAIL_COUNT(#__VA_ARGS__, ::devlog::detail::only_once{})         \
         ? DEVLOG_DETAIL_RECORD(DEVLOG_SITE_SAMPLED, DEVLOG_LEVEL_INFO, #__VA_ARGS__, __VA_ARGS__)                     \
         : void())

#define DEVLOG_EVERY(period, ...)                                                                                      \
    (DEVLOG_DETAIL_LOGS(DEVLOG_LEVEL_INFO) && DEVLOG_DETAIL_COUNT(#period ", " #__VA_ARGS__, period)                   \
         ? DEVLOG_DETAIL_RECORD(DEVLOG_SITE_SAMPLED, DEVLOG_LEVEL_INFO, #__VA_ARGS__, __VA_ARGS__)                     \
         : void())

#define DEVLOG_SPAN(...)                                                                                               \
    DEVLOG_DETAIL_ALLOW_COUNTER DEVLOG_DETAIL_SPAN(DEVLOG_DETAIL_JOIN(devlog_span_, __COUNTER__), #__VA_ARGS__,        \
                                                   __VA_ARGS__) DEVLOG_DETAIL_END_ALLOW

// Lists what a specialisation of devlog::fields shows of its type. Each field is named by the end of its expression.
#define DEVLOG_FIELDS(...)                                                                                             \
    ::devlog::detail::list_fields(                                                                                     \
        [] {                                                                                                           \
            struct devlog_names {                                                                                      \
                static DEVLOG_INLINE constexpr const char *text() { return #__VA_ARGS__; }                             \
            };                                                                                                         \
            return devlog_names{};                                                                                     \
        }(),                                                                                                           \
        DEVLOG_DETAIL_HOLD("", __VA_ARGS__).values)

#define DEVLOG_ASSERT(...) DEVLOG_DETAIL_ASSERT(DEVLOG_DETAIL_ON, #__VA_ARGS__, __VA_ARGS__)
#ifdef NDEBUG
#define DEVLOG_DASSERT(...) DEVLOG_DETAIL_ASSERT(false, #__VA_ARGS__, __VA_ARGS__)
#else
#define DEVLOG_DASSERT(...) DEVLOG_DETAIL_ASSERT(DEVLOG_DETAIL_ON, #__VA_ARGS__, __VA_ARGS__)
#endif

// There are two texts, since a lone number has no index.
#define DEVLOG_EXPECT_FINITE(...)                                                                                      \
    ::devlog::detail::expect_finite<DEVLOG_DETAIL_ON, DEVLOG_DETAIL_FUNCTION>(                                         \
        DEVLOG_DETAIL_TEXT(__FILE__ "\0finite(" #__VA_ARGS__ "), \"\", value\0it is %v", ""),                          \
        DEVLOG_DETAIL_SOURCE("finite(" #__VA_ARGS__ "), \"\", index, value", "element %v is %v"),                      \
        DEVLOG_DETAIL_HOLD("", __VA_ARGS__))

#define DEVLOG_EXPECT(...)                                                                                             \
    ::devlog::detail::given(DEVLOG_DETAIL_FAILS(__VA_ARGS__)                                                           \
                                ? (DEVLOG_DETAIL_ON && ::devlog::detail::started()                                     \
                                       ? DEVLOG_DETAIL_FAIL(DEVLOG_SITE_EXPECT, #__VA_ARGS__, __VA_ARGS__)             \
                                       : void(),                                                                       \
                                   false)                                                                              \
                                : true)

#define DEVLOG_MARK(...)                                                                                               \
    DEVLOG_DETAIL_ALLOW_COUNTER DEVLOG_DETAIL_MARK(true, DEVLOG_DETAIL_JOIN(devlog_mark_, __COUNTER__), #__VA_ARGS__,  \
                                                   __VA_ARGS__) DEVLOG_DETAIL_END_ALLOW

// A wait that is over at once costs only its condition. One that ends soon also reads a clock, and stores nothing.
#define DEVLOG_WAIT(condition, ...)                                                                                    \
    do {                                                                                                               \
        if (condition)                                                                                                 \
            break;                                                                                                     \
        for (const ::devlog::detail::wait_timer devlog_timer; !(condition);) {                                         \
            if (DEVLOG_DETAIL_ON && __builtin_expect(devlog_timer.is_long(), 0)) {                                     \
                DEVLOG_DETAIL_MARK(false, devlog_waiting, #__VA_ARGS__, __VA_ARGS__);                                  \
                while (!(condition)) {                                                                                 \
                }                                                                                                      \
                break;                                                                                                 \
            }                                                                                                          \
        }                                                                                                              \
    } while (false)

#define DEVLOG_PROGRESS_ADD(label, ...)                                                                                \
    (DEVLOG_DETAIL_ON && ::devlog::detail::started()                                                                   \
         ? ::devlog::detail::progress<DEVLOG_DETAIL_FUNCTION>(                                                         \
               DEVLOG_DETAIL_SOURCE("label, done, total, round", label), __VA_ARGS__)                                  \
         : void())

// Returns the launch's cudaError_t, which cudaGetLastError also sees.
#define DEVLOG_LAUNCH(kernel, ...) ::devlog::detail::launcher_for(#kernel, kernel)(__VA_ARGS__)

#define DEVLOG_DETAIL_LOG(level, written, ...)                                                                         \
    (DEVLOG_DETAIL_LOGS(level) ? DEVLOG_DETAIL_RECORD(DEVLOG_SITE_LOG, level, written, __VA_ARGS__) : void())

#define DEVLOG_DETAIL_LOGS(level)                                                                                      \
    (DEVLOG_DETAIL_ON && ::devlog::detail::compiled_in<level, DEVLOG_MIN_LEVEL> &&                                     \
     __builtin_expect(DEVLOG_DETAIL_WANTED(level), 0))

#define DEVLOG_DETAIL_RECORD(kind, level, written, ...)                                                                \
    ::devlog::detail::log<kind, level, DEVLOG_DETAIL_FUNCTION>(                                                        \
        DEVLOG_DETAIL_SOURCE(written, DEVLOG_DETAIL_FIRST(__VA_ARGS__, ~)), DEVLOG_DETAIL_HOLD(__VA_ARGS__))

#define DEVLOG_DETAIL_COUNT(written, period)                                                                           \
    ::devlog::detail::is_due<DEVLOG_DETAIL_FUNCTION>(DEVLOG_DETAIL_SOURCE(written, ""), period)

#define DEVLOG_DETAIL_ASSERT(on, written, ...)                                                                         \
    ((on) && DEVLOG_DETAIL_FAILS(__VA_ARGS__)                                                                          \
         ? (::devlog::detail::records_assertions() ? DEVLOG_DETAIL_FAIL(DEVLOG_SITE_ASSERT, written, __VA_ARGS__)      \
                                                   : ::devlog::detail::fail_unrecorded(DEVLOG_DETAIL_SOURCE(           \
                                                         written, DEVLOG_DETAIL_SECOND(__VA_ARGS__, "", ~))),          \
            ::devlog::detail::port::stop_kernel())                                                                     \
         : void())

// The expression after `nothing{}` never runs, and only lends its type. See statement_types.
#define DEVLOG_DETAIL_TYPES(written, ...)                                                                              \
    true ? ::devlog::detail::nothing{}                                                                                 \
         : ::devlog::detail::types_of(DEVLOG_DETAIL_SOURCE(written, DEVLOG_DETAIL_FIRST(__VA_ARGS__, ~)),              \
                                      DEVLOG_DETAIL_HOLD(__VA_ARGS__))

// A mark is one declaration, so that it is one statement. It declares the scope object, and then a pointer whose only
// purpose is to have an initialiser in which the mark is entered.
#define DEVLOG_DETAIL_MARK(frequent, scope, written, ...)                                                              \
    [[maybe_unused]] auto scope = ::devlog::detail::scope_for<DEVLOG_DETAIL_ON, frequent, DEVLOG_DETAIL_FUNCTION>(     \
                              DEVLOG_DETAIL_TYPES(written, __VA_ARGS__)),                                              \
                          *DEVLOG_DETAIL_JOIN(scope, _entered) =                                                       \
                              scope.is_on() && scope.find_slot() && scope.arrive(__func__)                             \
                                  ? scope.enter(DEVLOG_DETAIL_HOLD(__VA_ARGS__))                                       \
                                  : nullptr

// A span is one declaration in the same way.
#define DEVLOG_DETAIL_SPAN(scope, written, ...)                                                                        \
    [[maybe_unused]] auto scope = ::devlog::detail::span_for<DEVLOG_DETAIL_FUNCTION>(                                  \
                              DEVLOG_DETAIL_TYPES(written, __VA_ARGS__), __func__),                                    \
                          *DEVLOG_DETAIL_JOIN(scope, _entered) = DEVLOG_DETAIL_LOGS(DEVLOG_LEVEL_INFO)                 \
                                                                     ? scope.enter(DEVLOG_DETAIL_HOLD(__VA_ARGS__))    \
                                                                     : nullptr

#define DEVLOG_DETAIL_FAILS(...) __builtin_expect(!(DEVLOG_DETAIL_FIRST(__VA_ARGS__, ~)), 0)

#define DEVLOG_DETAIL_FAIL(kind, written, ...)                                                                         \
    ::devlog::detail::fail<kind, DEVLOG_DETAIL_FUNCTION>(                                                              \
        DEVLOG_DETAIL_SOURCE(written, DEVLOG_DETAIL_SECOND(__VA_ARGS__, "", ~)),                                       \
        DEVLOG_DETAIL_HOLD(DEVLOG_DETAIL_REST(__VA_ARGS__, "")))

// Expands to two arguments: a value whose type carries the statement's text, and the name of its function. A format
// that is not a literal can't be joined to the other strings, so the assertion explains that syntax error in advance.
#define DEVLOG_DETAIL_SOURCE(written, format) DEVLOG_DETAIL_TEXT(__FILE__ "\0" written "\0" format, format), __func__
#define DEVLOG_DETAIL_TEXT(literal, format)                                                                            \
    [] {                                                                                                               \
        static_assert(                                                                                                 \
            ::devlog::detail::is_literal(#format),                                                                     \
            "devlog: a format or a label must be a string literal; to log a variable's text, write \"%s\", text");     \
        struct devlog_source {                                                                                         \
            static DEVLOG_INLINE constexpr ::devlog::detail::source_text text() {                                      \
                return {literal, sizeof(literal), __LINE__};                                                           \
            }                                                                                                          \
        };                                                                                                             \
        return devlog_source{};                                                                                        \
    }()
#define DEVLOG_DETAIL_FUNCTION ::devlog::detail::name_key(__func__)

#define DEVLOG_DETAIL_FIRST(first, ...) first
#define DEVLOG_DETAIL_SECOND(first, second, ...) second
#define DEVLOG_DETAIL_REST(first, ...) __VA_ARGS__
#define DEVLOG_DETAIL_JOIN(a, b) DEVLOG_DETAIL_PASTE(a, b)
#define DEVLOG_DETAIL_PASTE(a, b) a##b

namespace devlog::detail {

template <int Level, int Lowest>
constexpr bool compiled_in = Level >= Lowest;

// An expectation's result passes through this call, so that ignoring it draws no warning.
DEVLOG_INLINE constexpr bool given(bool condition) {
    return condition;
}

} // namespace devlog::detail

#endif
#endif
