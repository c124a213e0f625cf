// The part of the CPU port that these tests replace. port_cpu.cuh includes it inside its namespace.
inline devlog_control *control() {
    return warp_current()->control;
}

inline void after_send() {
    if (warp_current()->after_store != nullptr)
        warp_current()->after_store(warp_current()->user);
}

inline u64 now_ns() {
    return warp_clock_ns + warp_lane(); // Lanes that have diverged read different times.
}

inline u32 present_tick() {
    return static_cast<u32>(warp_clock_ns >> DEVLOG_TICK_SHIFT);
}

inline void nap(u32 ns) {
    warp_clock_ns += ns + 1000000U;
    if (warp_current()->in_nap != nullptr)
        warp_current()->in_nap(warp_current()->user);
}

inline void stop_kernel() {
    warp_stop();
}
inline u32 lane() {
    return warp_lane();
}
inline triple block() {
    return {warp_current()->block[0], warp_current()->block[1], warp_current()->block[2]};
}

inline triple block_size() {
    return {warp_current()->block_size[0], warp_current()->block_size[1], warp_current()->block_size[2]};
}

inline triple thread() {
    const u32 index = warp_current()->index * 32 + lane();
    const triple size = block_size();
    return {index % size.x, index / size.x % size.y, index / size.x / size.y};
}

inline triple grid_size() {
    return {1, 1, 1};
}
inline u64 grid_id() {
    return warp_current()->grid_id;
}
inline u32 warp_slot(const devlog_control *) {
    return warp_current()->slot;
}
inline u32 active_lanes() {
    return warp_converge();
}

inline u32 from_lane(u32 lanes, u32 value, u32 source) {
    u32 values[32];
    warp_exchange(lanes, value, values);
    return values[source];
}

template <bool Largest>
inline u32 reduce(u32 lanes, u32 value) {
    u32 values[32];
    u32 result = 0;
    warp_exchange(lanes, value, values);
    for (; lanes != 0; lanes &= lanes - 1) {
        const u32 other = values[__builtin_ctz(lanes)];
        result = !Largest ? result + other : other > result ? other : result;
    }
    return result;
}

inline bool all_equal(u32 lanes, u32 value) {
    return reduce<true>(lanes, value) == ~reduce<true>(lanes, ~value);
}
