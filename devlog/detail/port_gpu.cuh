// The port for GPUs. It is inline PTX, because <cuda/atomic> adds seconds to a build and NVRTC may not have it.
#ifndef DEVLOG_DETAIL_PORT_GPU_CUH
#define DEVLOG_DETAIL_PORT_GPU_CUH

#if __CUDA_ARCH__ < 700
#error "devlog needs sm_70 or later: add -arch=native, or name your GPU's architecture"
#endif

namespace devlog::detail::port {

DEVLOG_INLINE devlog_control *control() {
    return at<devlog_control>(devlog_binding.control);
}

// Returns its argument. The compiler can't see that, so it can't compute anything from the result ahead of time and
// hold that in a register.
DEVLOG_INLINE u64 afresh(u64 value) {
    asm volatile("mov.u64 %0, %0;" : "+l"(value));
    return value;
}

DEVLOG_INLINE u32 afresh(u32 value) {
    asm volatile("mov.u32 %0, %0;" : "+r"(value));
    return value;
}

// ---- Loads that may come from L1. They suit words that are fixed for a launch, or whose old value is harmless. ----

DEVLOG_INLINE u32 peek(const u32 *from) {
    u32 value;
    asm volatile("ld.global.ca.u32 %0, [%1];" : "=r"(value) : "l"(from));
    return value;
}

DEVLOG_INLINE u64 peek(const u64 *from) {
    u64 value;
    asm volatile("ld.global.ca.u64 %0, [%1];" : "=l"(value) : "l"(from));
    return value;
}

// ---- Loads that may decide when a loop ends. ----
//
// ptxas takes a loop whose exit depends on an atomic or on a strong load (peek's too) for a spin, and puts a YIELD in
// it. A YIELD releases the lanes that skipped the statement and are waiting to reconverge after it. They then run ahead
// of the writer, and if they fault, its record is lost. A loop on these weak loads gets no YIELD.

// This may return an old value from L1, until the thread has called scan_latest or claim.
DEVLOG_INLINE u32 scan(const u32 *from) {
    u32 value;
    asm volatile("ld.global.u32 %0, [%1];" : "=r"(value) : "l"(from));
    return value;
}

DEVLOG_INLINE u64 scan(const u64 *from) {
    u64 value;
    asm volatile("ld.global.u64 %0, [%1];" : "=l"(value) : "l"(from));
    return value;
}

// The acquiring load empties L1, so the weak load behind it sees a value that is at least as new.
template <class T>
DEVLOG_INLINE T scan_latest(const T *from) {
    asm volatile("{\n.reg .u32 unused;\nld.acquire.gpu.global.u32 unused, [%0];\n}" ::"l"(from));
    return scan(from);
}

// Stores `value` if the word is 0. Whoever won, a later scan of the word sees the winner's value.
DEVLOG_INLINE void claim(u64 *word, u64 value) {
    asm volatile("{\n.reg .b64 unused;\natom.acquire.gpu.global.cas.b64 unused, [%0], 0, %1;\n}" ::"l"(word),
                 "l"(value));
}

// ---- Words that only one thread uses. That thread reads them with peek. ----

DEVLOG_INLINE void remember(u64 to, u32 value) {
    asm volatile("st.global.u32 [%0], %1;" ::"l"(to), "r"(value));
}

// ---- The gate. ----

// ptxas may move this load ahead of a loop, and so above any test of the pointer. That test is therefore inside the
// asm.
DEVLOG_INLINE gate read_gate() {
    gate words;
    asm("{\n.reg .pred bound;\n.reg .u32 unused;\n"
        "setp.ne.u64 bound, %3, 0;\n"
        "mov.u32 %0, %4;\n"
        "mov.u32 %1, 0;\n"
        "mov.u32 %2, 0;\n"
        "@bound ld.global.nc.v4.u32 {%0, %1, unused, %2}, [%3];\n}"
        : "=r"(words.level), "=r"(words.filtered), "=r"(words.tick)
        : "l"(devlog_binding.control), "n"(DEVLOG_STOPPED));
    return words;
}

// Reads four aligned words as scan does, in one load.
DEVLOG_INLINE quad scan_quad(const void *from) {
    quad words;
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "l"(from));
    return words;
}

// ---- Words of the control block that writers share. ----

DEVLOG_INLINE u32 load(const u32 *from) {
    u32 value;
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(from));
    return value;
}

DEVLOG_INLINE u64 load(const u64 *from) {
    u64 value;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(from));
    return value;
}

DEVLOG_INLINE void store(u32 *to, u32 value) {
    asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(to), "r"(value));
}

DEVLOG_INLINE void store(u64 *to, u64 value) {
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(value));
}

// Returns the address plus a zero that ptxas can't foresee. ptxas reloads the control block's address for a load or a
// store, but for an atomic it would hold it in two registers throughout the statement.
DEVLOG_INLINE u64 for_atomic(const void *word) {
    u32 lanes_below;
    asm volatile("mov.u32 %0, %%lanemask_lt;" : "=r"(lanes_below));
    return reinterpret_cast<u64>(word) + (lanes_below >> 31);
}

DEVLOG_INLINE u64 add(u64 *to, u64 value) {
    u64 old;
    asm volatile("atom.relaxed.gpu.global.add.u64 %0, [%1], %2;" : "=l"(old) : "l"(to), "l"(value) : "memory");
    return old;
}

DEVLOG_INLINE u32 compare_and_swap(u32 *word, u32 expected, u32 value) {
    u32 old;
    asm volatile("atom.relaxed.gpu.global.cas.b32 %0, [%1], %2, %3;"
                 : "=r"(old)
                 : "l"(for_atomic(word)), "r"(expected), "r"(value));
    return old;
}

DEVLOG_INLINE u64 compare_and_swap(u64 *word, u64 expected, u64 value) {
    u64 old;
    asm volatile("atom.relaxed.gpu.global.cas.b64 %0, [%1], %2, %3;"
                 : "=l"(old)
                 : "l"(word), "l"(expected), "l"(value));
    return old;
}

// ---- Loads and stores that cross the bus, to the ring. ----

DEVLOG_INLINE u64 receive(const u64 *from) {
    u64 value;
    asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(from));
    return value;
}

// Copies four aligned words from the ring to the control block.
DEVLOG_INLINE void relay_quad(void *to, const void *from) {
    asm volatile("{\n.reg .u64 low, high;\n"
                 "ld.relaxed.sys.global.v2.u64 {low, high}, [%1];\n"
                 "st.relaxed.gpu.global.v2.u64 [%0], {low, high};\n}" ::"l"(to),
                 "l"(from));
}

// Waits for the copies so far. Without this, ptxas would give each of a run of them four registers of its own.
DEVLOG_INLINE void finish_relays() {
    asm volatile("fence.acq_rel.cta;");
}

DEVLOG_INLINE void send_byte(u64 to, u32 value) {
    asm volatile("st.relaxed.sys.global.u8 [%0], %1;" ::"l"(to), "r"(value) : "memory");
}

DEVLOG_INLINE void send(u64 to, u32 x) {
    asm volatile("st.relaxed.sys.global.u32 [%0], %1;" ::"l"(to), "r"(x) : "memory");
}

DEVLOG_INLINE void send(u64 to, u32 x, u32 y) {
    asm volatile("st.relaxed.sys.global.v2.u32 [%0], {%1, %2};" ::"l"(to), "r"(x), "r"(y) : "memory");
}

DEVLOG_INLINE void send(u64 to, u32 x, u32 y, u32 z, u32 w) {
    asm volatile("st.relaxed.sys.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(x), "r"(y), "r"(z), "r"(w)
                 : "memory");
}

// The store is predicated, since a branch around it would cost more than the store does.
DEVLOG_INLINE void send_if(bool wanted, u64 to, quad words) {
    asm volatile("{\n.reg .pred wanted;\n"
                 "setp.ne.u32 wanted, %5, 0;\n"
                 "@wanted st.relaxed.sys.global.v4.u32 [%0], {%1, %2, %3, %4};\n}" ::"l"(to),
                 "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w), "r"(u32{wanted})
                 : "memory");
}

// Stores 64 bits indivisibly, which a vector store of two words does not.
DEVLOG_INLINE void send_whole(u64 to, u64 value) {
    asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(to), "l"(value) : "memory");
}

DEVLOG_INLINE void fence() {
    asm volatile("fence.acq_rel.sys;" ::: "memory");
}

// ---- Time, and stopping a kernel. ----

DEVLOG_INLINE u64 now_ns() {
    u64 value;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(value));
    return value;
}

// The tick of DEVLOG_TICK_SHIFT that it is now. All of a GPU's SMs agree on it.
DEVLOG_INLINE u32 present_tick() {
    return static_cast<u32>(now_ns() >> DEVLOG_TICK_SHIFT);
}

// A quick clock that wraps, for timing a wait. It ticks about once or twice a nanosecond.
DEVLOG_INLINE u32 ticks() {
    u32 value;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(value));
    return value;
}

DEVLOG_INLINE void nap(u32 ns) {
    asm volatile("nanosleep.u32 %0;" ::"r"(ns));
}

DEVLOG_INLINE void stop_kernel() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    // A trap would make ptxas serialise a wgmma loop around it. With no debugger, brkpt ends the kernel just the same.
    asm volatile("brkpt;" ::: "memory");
#else
    asm volatile("trap;" ::: "memory");
#endif
}

// A kernel prints nothing. Once a module refers to printf or to assert's system call, its first launch waits for every
// running kernel, which can hang a program that runs well without devlog.
constexpr bool can_print = false;

DEVLOG_INLINE void print_assertion(const char *, const char *, u32, const char *) {}

// ---- Who is running. The reads are volatile, or the compiler would hoist them and hold registers for them. ----

#define DEVLOG_DETAIL_SPECIAL(name, special)                                                                           \
    DEVLOG_INLINE u32 name() {                                                                                         \
        u32 value;                                                                                                     \
        asm volatile("mov.u32 %0, %%" special ";" : "=r"(value));                                                      \
        return value;                                                                                                  \
    }
#define DEVLOG_DETAIL_SPECIALS(name, special)                                                                          \
    DEVLOG_DETAIL_SPECIAL(name##_x, special ".x")                                                                      \
    DEVLOG_DETAIL_SPECIAL(name##_y, special ".y")                                                                      \
    DEVLOG_DETAIL_SPECIAL(name##_z, special ".z")                                                                      \
    DEVLOG_INLINE triple name() {                                                                                      \
        return {name##_x(), name##_y(), name##_z()};                                                                   \
    }

DEVLOG_DETAIL_SPECIALS(thread, "tid")
DEVLOG_DETAIL_SPECIALS(block, "ctaid")
DEVLOG_DETAIL_SPECIALS(block_size, "ntid")
DEVLOG_DETAIL_SPECIALS(grid_size, "nctaid")
DEVLOG_DETAIL_SPECIAL(lane, "laneid")
DEVLOG_DETAIL_SPECIAL(lanes_below, "lanemask_lt")
DEVLOG_DETAIL_SPECIAL(sm, "smid")
DEVLOG_DETAIL_SPECIAL(warp_in_sm, "warpid")

#undef DEVLOG_DETAIL_SPECIALS
#undef DEVLOG_DETAIL_SPECIAL

// Returns false, which the compiler can't foresee. ptxas starts a function that has a strong load or an atomic with a
// YIELD (see scan), unless they are inside a loop. So a called writer is the body of a loop that ends on this.
DEVLOG_INLINE bool never() {
    return lanes_below() >> 31 != 0;
}

DEVLOG_INLINE u64 grid_id() {
    u64 value;
    asm volatile("mov.u64 %0, %%gridid;" : "=l"(value));
    return value;
}

DEVLOG_INLINE u32 warp_slot(const devlog_control *) {
    return sm() * devlog_binding.warps_per_sm + warp_in_sm();
}

// Whether a mark should look for its slot. A module has no slots while it is unbound, or if marks are off. The mark
// learns later whether logging is on, which hides the latency of that load.
DEVLOG_INLINE bool has_marks() {
    return devlog_binding.warp_slots != 0;
}

DEVLOG_INLINE bool has_slot(u32 slot) {
    return (devlog_binding.control != 0) & (slot < devlog_binding.warp_slots);
}

// The depths lie directly after the control block, so their address costs no load.
DEVLOG_INLINE u64 depth_address(u32 thread) {
    return devlog_binding.control + (thread * 4U + static_cast<u32>(sizeof(devlog_control)));
}

// ---- The lanes of a warp. Every lane named in `lanes` makes the same call. ----

DEVLOG_INLINE u32 count_bits(u32 bits) {
    return static_cast<u32>(__popc(bits));
}
DEVLOG_INLINE u32 leading_zeros(u64 bits) {
    return static_cast<u32>(__clzll(static_cast<long long>(bits)));
}
DEVLOG_INLINE u32 first_lane(u32 lanes) {
    return static_cast<u32>(__ffs(static_cast<int>(lanes))) - 1U;
}

DEVLOG_INLINE u32 active_lanes() {
    u32 lanes;
    asm volatile("activemask.b32 %0;" : "=r"(lanes));
    return lanes;
}

// True in at least one of the lanes that are here, for work that needs doing only once.
DEVLOG_INLINE bool speaks_for_warp() {
    return (active_lanes() & lanes_below()) == 0;
}

DEVLOG_INLINE void meet(u32 lanes) {
    asm volatile("bar.warp.sync %0;" ::"r"(lanes) : "memory");
}

DEVLOG_INLINE bool all_equal(u32 lanes, u32 value) {
    u32 matched;
    asm volatile("match.all.sync.b32 %0, %1, %2;" : "=r"(matched) : "r"(value), "r"(lanes));
    return matched != 0;
}

DEVLOG_INLINE u32 from_lane(u32 lanes, u32 value, u32 source) {
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;" : "+r"(value) : "r"(source), "r"(lanes));
    return value;
}

// Gives every lane the sum of the lanes' values, or the largest of them.
template <bool Largest>
DEVLOG_INLINE u32 reduce(u32 lanes, u32 value) {
    u32 result = 0;
#if __CUDA_ARCH__ >= 800
    if constexpr (Largest)
        asm volatile("redux.sync.max.u32 %0, %1, %2;" : "=r"(result) : "r"(value), "r"(lanes));
    else
        asm volatile("redux.sync.add.u32 %0, %1, %2;" : "=r"(result) : "r"(value), "r"(lanes));
#else
    DEVLOG_ROLLED
    for (u32 rest = lanes; rest != 0; rest &= rest - 1U) {
        const u32 other = from_lane(lanes, value, first_lane(rest));
        result = !Largest ? result + other : other > result ? other : result;
    }
#endif
    return result;
}

// Gives every lane the first lane's value. The others must pass 0, because a sum is far shorter code than a shuffle.
DEVLOG_INLINE u32 from_first(u32 lanes, u32 value) {
#if __CUDA_ARCH__ >= 800
    return reduce<false>(lanes, value);
#else
    return from_lane(lanes, value, first_lane(lanes));
#endif
}

} // namespace devlog::detail::port

#endif
