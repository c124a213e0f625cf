// Chooses the layer beneath the writer: GPU instructions, or their equivalents for CPU threads.
#ifndef DEVLOG_DETAIL_PORT_CUH
#define DEVLOG_DETAIL_PORT_CUH

#include "filter_layout.h"
#include "module.cuh"

// These go before a loop, to forbid or force unrolling in device code.
#ifdef __CUDACC__
#define DEVLOG_ROLLED _Pragma("unroll 1")
#define DEVLOG_UNROLLED _Pragma("unroll")
#endif
#ifndef __CUDA_ARCH__
#undef DEVLOG_ROLLED
#undef DEVLOG_UNROLLED
#define DEVLOG_ROLLED
#define DEVLOG_UNROLLED
#endif

// This marks a function that is inline in device code, and of which host code has one copy in each source file. With
// the writer inlined into every statement, a host compiler takes several times as long.
#ifdef __CUDA_ARCH__
#define DEVLOG_OUTLINE_ON_HOST DEVLOG_INLINE
#elif defined(__CUDACC__)
#define DEVLOG_OUTLINE_ON_HOST [[maybe_unused]] static __host__ __device__ __attribute__((noinline))
#else
#define DEVLOG_OUTLINE_ON_HOST [[maybe_unused]] static __attribute__((noinline))
#endif

// In device code, statements call one copy of the writer, unless the user defines DEVLOG_INLINE_WRITER. There are two
// exceptions. With -rdc or -ewp, a call would need a stack frame. Targets such as sm_90a can't afford a call, even on a
// path that never runs: ptxas then serialises wgmma, and ignores setmaxnreg. Neither matters under -G, where an inline
// writer takes seconds to compile.
#if defined(__CUDA_ARCH__) && !defined(DEVLOG_INLINE_WRITER) &&                                                        \
    (defined(__CUDACC_DEBUG__) || (!defined(__CUDACC_RDC__) && !defined(__CUDACC_EWP__) &&                             \
                                   !defined(__CUDA_ARCH_SPECIFIC__) && !defined(__CUDA_ARCH_FAMILY_SPECIFIC__) &&      \
                                   !defined(__CUDA_ARCH_FEAT_SM90_ALL) && !defined(__CUDA_ARCH_FEAT_SM100_ALL) &&      \
                                   !defined(__CUDA_ARCH_FEAT_SM101_ALL) && !defined(__CUDA_ARCH_FEAT_SM120_ALL)))
#define DEVLOG_DETAIL_CALLS
#endif

namespace devlog::detail {

using u8 = devlog_u8;
using u32 = devlog_u32;
using u64 = devlog_u64;

struct triple {
    u32 x, y, z;
};

struct quad {
    u32 x, y, z, w;
};

// The words at the start of the control block that decide whether a statement is on.
struct gate {
    u32 level, filtered, tick;
};

// Offsets in struct devlog_ring_words. They are spelled out because NVRTC has no offsetof.
constexpr u32 overflow_answer_offset = 8;
constexpr u32 posted_offset = 16;
constexpr u32 near_position_offset = 64;
constexpr u32 near_count_offset = 72;
constexpr u32 sites_full_offset = 80;
constexpr u32 overflow_wanted_offset = 84;
constexpr u32 waiting_offset = 88;

template <class T>
DEVLOG_INLINE T *at(u64 address) {
    return reinterpret_cast<T *>(address); // NOLINT(performance-no-int-to-ptr): the control block holds integers
}

} // namespace devlog::detail

#ifdef __CUDA_ARCH__
#include "port_gpu.cuh"
#else
#include "port_cpu.cuh"
#endif

namespace devlog::detail::port {

// Loads a word that decides whether a statement goes on. If a peek decided whether to make a call, ptxas would put a
// YIELD in the loop around the statement (see scan).
template <class T>
DEVLOG_INLINE T glance(const T *from) {
#ifdef DEVLOG_DETAIL_CALLS
    return scan(from);
#else
    return peek(from);
#endif
}

// The index of this thread's warp in its block.
DEVLOG_INLINE u32 warp_index() {
    const triple index = thread();
    const triple size = block_size();
    return ((index.z * size.y + index.y) * size.x + index.x) / 32U;
}

} // namespace devlog::detail::port

namespace devlog::detail {

// Points at the control block. With a plain pointer, the compiler would compute the address of every word that a
// statement uses ahead of the loops around it, and hold two registers for each.
class control_ref {
  public:
    DEVLOG_INLINE control_ref(devlog_control *control) : address(reinterpret_cast<u64>(control)) {}
    DEVLOG_INLINE devlog_control *get() const { return at<devlog_control>(port::afresh(address)); }
    DEVLOG_INLINE devlog_control *operator->() const { return get(); }

  private:
    u64 address;
};

} // namespace devlog::detail

#endif
