// The port for CPU threads. Each thread is a warp of one lane, whose block index is its thread id. port_gpu.cuh says
// what each function is for.
#ifndef DEVLOG_DETAIL_PORT_CPU_CUH
#define DEVLOG_DETAIL_PORT_CPU_CUH

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

namespace devlog::detail::port {

// The protocol's tests replace this part, to run whole warps and to stop a writer after each store.
#ifdef DEVLOG_DETAIL_TEST_PORT
#include DEVLOG_DETAIL_TEST_PORT
#else
DEVLOG_INLINE devlog_control *control() {
    return library != nullptr ? __atomic_load_n(&library->control, __ATOMIC_ACQUIRE) : nullptr;
}
DEVLOG_INLINE void after_send() {}

// A CPU's caches are coherent, so what a thread reads never grows old.
DEVLOG_INLINE u32 present_tick() {
    return 0;
}

DEVLOG_INLINE u64 now_ns() {
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    return static_cast<u64>(now.tv_sec) * 1000000000U + static_cast<u64>(now.tv_nsec);
}

DEVLOG_INLINE void nap(u32 ns) {
    const timespec time{0, static_cast<long>(ns)};
    const int programs_errno = errno;
    nanosleep(&time, nullptr);
    errno = programs_errno;
}

DEVLOG_INLINE void stop_kernel() {
    if (library != nullptr)
        library->before_abort();
    abort();
}

DEVLOG_INLINE triple thread() {
    return {0, 0, 0};
}
DEVLOG_INLINE triple block() {
    return {library->thread_id(), 0, 0};
}
DEVLOG_INLINE triple block_size() {
    return {1, 1, 1};
}
DEVLOG_INLINE triple grid_size() {
    return {1, 1, 1};
}
DEVLOG_INLINE u64 grid_id() {
    return 0;
}
DEVLOG_INLINE u32 warp_slot(const devlog_control *) {
    return library->thread_slot();
}
DEVLOG_INLINE u32 lane() {
    return 0;
}
DEVLOG_INLINE u32 active_lanes() {
    return 1;
}
DEVLOG_INLINE bool all_equal(u32, u32) {
    return true;
}
DEVLOG_INLINE u32 from_lane(u32, u32 value, u32) {
    return value;
}

template <bool Largest>
DEVLOG_INLINE u32 reduce(u32, u32 value) {
    return value;
}
#endif

constexpr bool can_print = true;

DEVLOG_INLINE void print_assertion(const char *written, const char *file, u32 line, const char *function) {
    static_cast<void>(fprintf(stderr, "devlog: %s:%u: %s: DEVLOG_ASSERT(%s) failed\n", file, line, function, written));
}

template <class T>
DEVLOG_INLINE T afresh(T value) {
    return value;
}
DEVLOG_INLINE u32 lanes_below() {
    return (1U << lane()) - 1U;
}
DEVLOG_INLINE u32 count_bits(u32 bits) {
    return static_cast<u32>(__builtin_popcount(bits));
}
DEVLOG_INLINE u32 leading_zeros(u64 bits) {
    return static_cast<u32>(__builtin_clzll(bits));
}
DEVLOG_INLINE u32 first_lane(u32 lanes) {
    return static_cast<u32>(__builtin_ctz(lanes));
}

DEVLOG_INLINE u32 from_first(u32 lanes, u32 value) {
    return from_lane(lanes, value, first_lane(lanes));
}

DEVLOG_INLINE bool speaks_for_warp() {
    return true;
}

DEVLOG_INLINE void meet(u32 lanes) {
    from_first(lanes, 0);
}

// Every load acquires and every store releases, so fence() has nothing left to order, on AArch64 as on x86-64.
template <class T>
DEVLOG_INLINE T load(const T *from) {
    return __atomic_load_n(from, __ATOMIC_ACQUIRE);
}

template <class T>
DEVLOG_INLINE void store(T *to, T value) {
    __atomic_store_n(to, value, __ATOMIC_RELEASE);
}

template <class T>
DEVLOG_INLINE T compare_and_swap(T *word, T expected, T value) {
    __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return expected;
}

template <class T>
DEVLOG_INLINE T peek(const T *from) {
    return load(from);
}

template <class T>
DEVLOG_INLINE T scan(const T *from) {
    return load(from);
}

DEVLOG_INLINE quad scan_quad(const void *from) {
    const u32 *words = static_cast<const u32 *>(from);
    return {load(words), load(words + 1), load(words + 2), load(words + 3)};
}

template <class T>
DEVLOG_INLINE T scan_latest(const T *from) {
    return load(from);
}

DEVLOG_INLINE void claim(u64 *word, u64 value) {
    compare_and_swap(word, u64{0}, value);
}

DEVLOG_INLINE u64 add(u64 *to, u64 value) {
    return __atomic_fetch_add(to, value, __ATOMIC_ACQ_REL);
}

DEVLOG_INLINE bool has_slot(u32 slot) {
    return slot < load(&control()->warp_slots);
}
DEVLOG_INLINE u64 depth_address(u32 thread) {
    return load(&control()->depths) + u64{thread} * sizeof(u32);
}
DEVLOG_INLINE void remember(u64 to, u32 value) {
    store(at<u32>(to), value);
}
DEVLOG_INLINE gate read_gate() {
    const devlog_control *bound = control();
    return bound != nullptr ? gate{load(&bound->level), load(&bound->filtered), load(&bound->tick)}
                            : gate{DEVLOG_STOPPED, 0, 0};
}
DEVLOG_INLINE bool has_marks() {
    return read_gate().level < DEVLOG_STOPPED && load(&control()->warp_slots) != 0;
}
DEVLOG_INLINE u32 ticks() {
    return static_cast<u32>(now_ns());
}
DEVLOG_INLINE u64 receive(const u64 *from) {
    return load(from);
}
DEVLOG_INLINE void relay_quad(void *to, const void *from) {
    for (u32 i = 0; i < 4U; ++i)
        store(static_cast<u32 *>(to) + i, load(static_cast<const u32 *>(from) + i));
}
DEVLOG_INLINE void finish_relays() {}
DEVLOG_INLINE void fence() {}

template <class T>
DEVLOG_INLINE void send_as(u64 to, T value) {
    store(at<T>(to), value);
    after_send();
}

DEVLOG_INLINE void send_byte(u64 to, u32 value) {
    send_as(to, static_cast<u8>(value));
}
DEVLOG_INLINE void send_whole(u64 to, u64 value) {
    send_as(to, value);
}

template <class... Words>
DEVLOG_INLINE void send(u64 to, Words... words) {
    ((send_as<u32>(to, words), to += sizeof(u32)), ...);
}

DEVLOG_INLINE void send_if(bool wanted, u64 to, quad words) {
    if (wanted)
        send(to, words.x, words.y, words.z, words.w);
}

} // namespace devlog::detail::port

#endif
