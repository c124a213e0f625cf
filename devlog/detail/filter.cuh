// Decides whether a thread records a statement, by the level and the filter, before any argument is evaluated.
//
// The settings can change while a kernel runs. A statement that is off can afford to read them only from L1, which is
// not coherent, or from a register. So a copy of them is trusted only during the tick, of 17 ms, in which it was read.
// A thread that finds an older tick beside the level empties its L1, and stores the present one there.
#ifndef DEVLOG_DETAIL_FILTER_CUH
#define DEVLOG_DETAIL_FILTER_CUH

#include "port.cuh"

// Whether this thread records the statement on this line, which has that level. As one function, the two steps would
// cost a statement that is off a second branch.
#define DEVLOG_DETAIL_WANTED(level)                                                                                    \
    (__builtin_expect(::devlog::detail::may_be_wanted(level), 0) &&                                                    \
     ::devlog::detail::wanted_in<devlog_file_key(__FILE__)>(level, __LINE__))

namespace devlog::detail {

DEVLOG_INLINE bool started() {
    return port::read_gate().level < DEVLOG_STOPPED;
}

// ---- The filter's keys. ----

// This gives a number, so that many tests can be joined with no branch.
DEVLOG_INLINE u32 outside(u32 index, u32 first, u32 span) {
    return index - first > span ? 1U : 0U;
}

// The tests go in two groups. All at once they would need more registers than the writer does.
DEVLOG_INLINE bool hides_thread(control_ref control) {
    const quad block_xy = port::scan_quad(&control->filter[0]);
    const quad block_z_thread_x = port::scan_quad(&control->filter[2]);
    const triple block = port::block();
    if ((outside(block.x, block_xy.x, block_xy.y) | outside(block.y, block_xy.z, block_xy.w) |
         outside(block.z, block_z_thread_x.x, block_z_thread_x.y) |
         outside(port::thread().x, block_z_thread_x.z, block_z_thread_x.w)) != 0)
        return true;
    const quad thread_yz = port::scan_quad(&control->filter[4]);
    const quad keys = port::scan_quad(&control->keys); // Its last two words are the hidden lanes and warps.
    const triple thread = port::thread();
    return (outside(thread.y, thread_yz.x, thread_yz.y) | outside(thread.z, thread_yz.z, thread_yz.w) |
            ((keys.z >> port::lane() | keys.w >> port::warp_index()) & 1U)) != 0;
}

// A folder counts only if both the filter and the statement's path name one.
DEVLOG_INLINE bool hides_place(control_ref control, u64 file, u32 line) {
    const quad place = port::scan_quad(&control->keys.file); // The name, the folder, and then the lines.
    const u32 folder = static_cast<u32>(file >> 32);
    return place.x != static_cast<u32>(file) || (place.y != folder && place.y != 0 && folder != 0) ||
           outside(line, place.z, place.w) != 0;
}

DEVLOG_INLINE const devlog_running *running_at(control_ref control, u32 slot) {
    return at<devlog_running>(port::scan(&control->running)) + slot;
}

DEVLOG_INLINE bool shows_running(control_ref control, u32 slot) {
    const quad running = port::scan_quad(running_at(control, slot));
    const u32 kernels = port::scan(&control->keys.kernels[running.y % DEVLOG_KERNEL_BITS / 32U]);
    const u64 past_first = (u64{running.w} << 32 | running.z) - port::scan(&control->keys.first_launch);
    return ((kernels >> running.y % 32U & 1U) != 0) & (past_first <= port::scan(&control->keys.launch_span));
}

// A launch in a stream is known by its grid's id. A graph's kernel is known only by its shape, so it logs if any
// running node of that shape should. A kernel that no marker has announced doesn't log.
DEVLOG_INLINE bool hides_launch(control_ref control) {
    constexpr u32 shown = 1U, certain = 2U;
    u32 verdict = 0;
    DEVLOG_ROLLED
    for (u32 slot = 0; verdict < certain && port::scan(&control->tags[slot].used) != 0; ++slot) {
        const bool in_stream = slot % 2U == 0;
        const triple grid = port::grid_size();
        const triple size = port::block_size();
        const u32 shape = devlog_shape_key(grid.x, grid.y, grid.z, size.x, size.y, size.z);
        const u32 mine = in_stream ? devlog_grid_key(shape, static_cast<u32>(port::grid_id())) : shape;
        if (port::scan(&running_at(control, slot)->grid) == mine)
            verdict = (in_stream ? certain : verdict) | (shows_running(control, slot) ? shown : 0U);
    }
    return (verdict & shown) == 0;
}

// ---- Keeping the settings fresh. ----

DEVLOG_INLINE gate scan_gate(control_ref control) {
    const quad words = port::scan_quad(control.get());
    return {words.x, words.y, words.w};
}

// Copies the settings that the library has posted in the ring, if its own copy of them may be held up. The level goes
// last, so that it seldom meets the old filter. A real loop would spill in a kernel that has only 24 registers.
DEVLOG_INLINE void take_posted(control_ref control) {
    const u64 words = port::scan(&control->words);
    if (port::receive(at<u64>(words + posted_offset)) != DEVLOG_POSTED)
        return;
    devlog_control *to = control.get();
    const devlog_control *from = at<devlog_control>(words + port::scan(&to->posted_offset));
    DEVLOG_UNROLLED
    for (u32 i = 0; i < 10U; ++i) {
        // Seven quads are the keys without their reserved words, and three are the ranges.
        if (i < 7U)
            port::relay_quad(reinterpret_cast<quad *>(&to->keys) + i, reinterpret_cast<const quad *>(&from->keys) + i);
        else
            port::relay_quad(&to->filter[2U * (i - 7U)], &from->filter[2U * (i - 7U)]);
        if (i % 2U == 1U)
            port::finish_relays();
    }
    port::store(reinterpret_cast<u64 *>(to), port::receive(reinterpret_cast<const u64 *>(from)));
}

// Empties this SM's L1. In each tick, one thread of the whole GPU also stores the tick, and looks across the bus.
DEVLOG_INLINE void renew_gate(control_ref control) {
    const u32 last = port::scan_latest(&control->tick);
    const u32 now = port::present_tick();
    if (last != now && port::speaks_for_warp() && port::compare_and_swap(&control->tick, last, now) == last &&
        port::scan(&control->level) < DEVLOG_STOPPED)
        take_posted(control);
}

// ---- The decision. ----

constexpr u32 any_line = 0; // Given this for a statement's line, judge leaves out the filter's file.

// Decides by the settings of this tick. The module must be bound.
DEVLOG_OUTLINE_ON_HOST bool judge(u32 level, u64 file, u32 line) {
    const control_ref control = port::control();
    gate settings = scan_gate(control);
    if (settings.tick != port::present_tick() ||
        (settings.filtered != 0 && port::scan(&control->keys.revision) != settings.filtered >> DEVLOG_REVISION_SHIFT)) {
        renew_gate(control);
        settings = scan_gate(control);
    }
    if ((level < settings.level) | (settings.filtered == 0))
        return level >= settings.level;
    if ((settings.filtered & DEVLOG_BY_FILE) != 0 && line != any_line && hides_place(control, file, line))
        return false;
    return !hides_thread(control) && ((settings.filtered & DEVLOG_BY_LAUNCH) == 0 || !hides_launch(control));
}

#ifdef DEVLOG_DETAIL_CALLS

// Whether the level alone decides, so that judge is not needed.
DEVLOG_INLINE bool level_decides(gate settings, u32 level, u32 now) {
    return (settings.tick == now) & ((level < settings.level) | (settings.filtered == 0));
}

// The body of a called function. See port::never. Clearing the parameters frees their registers, which a second turn
// would need.
DEVLOG_INLINE bool judge_in_callee(u32 level, u64 file, u32 line) {
    u32 wanted = 0;
    DEVLOG_ROLLED
    do {
        wanted = judge(level, file, line) ? 1U : 0U;
        file = level = line = 0;
    } while (port::never());
    return wanted != 0;
}

// A kernel has one copy of this and of the next. They are templates so that a file with no statements doesn't compile
// them. Neither calls the other, because ptxas would then put a YIELD in every function of the kernel (see port::scan).
template <class Word>
__device__ __noinline__ Word judge_by_call(u32 level, u64 file, u32 line) {
    return judge_in_callee(level, file, line) ? 1U : 0U;
}

// Returns the tick before which this thread records nothing of that level. It is declared const, so the compiler calls
// it once for all of a kernel's statements of a level, and ahead of their loops. An old answer is still a true one.
template <class Word>
__attribute__((const)) __device__ __noinline__ Word off_until(u32 level) {
    if (port::control() == nullptr)
        return ~Word{0};
    const gate settings = scan_gate(port::control());
    const u32 now = port::present_tick();
    if (level_decides(settings, level, now))
        return level < settings.level ? now + 1U : 0U;
    return judge_in_callee(level, 0, any_line) ? 0U : now + 1U;
}

template <class Word = u32>
DEVLOG_INLINE bool may_be_wanted(u32 level) {
    const Word until = off_until<Word>(level);
    return port::present_tick() >= until;
}

template <u64 File, class Word = u32>
DEVLOG_INLINE bool wanted_in(u32 level, u32 line) {
    const gate settings = scan_gate(port::control());
    if (level_decides(settings, level, port::present_tick()))
        return level >= settings.level;
    return judge_by_call<Word>(level, File, line) != 0;
}

#else

DEVLOG_INLINE bool may_be_wanted(u32 level) {
    const gate settings = port::read_gate();
    const u32 now = port::present_tick();
    return (port::control() != nullptr) & ((now != settings.tick) | (level >= settings.level));
}

template <u64 File>
DEVLOG_INLINE bool wanted_in(u32 level, u32 line) {
    return judge(level, File, line);
}

#endif

} // namespace devlog::detail

#endif
