// Decides whether a thread records a statement, by the level and the filter, before any argument is evaluated.
#ifndef DEVLOG_DETAIL_FILTER_CUH
#define DEVLOG_DETAIL_FILTER_CUH

#include "port.cuh"

// Whether this thread records the statement on this line, which has that level.
#define DEVLOG_DETAIL_WANTED(level) ::devlog::detail::wanted_here(level)

namespace devlog::detail {

DEVLOG_INLINE u32 outside(const devlog_range *range, u32 index) {
    return index - port::peek(&range->first) > port::peek(&range->span) ? 1U : 0U;
}

// Tests all six ranges without a branch, since six branches would be twice the code.
DEVLOG_INLINE bool passes_filter() {
    const devlog_range *filter = control_ref(port::control())->filter;
    const triple block = port::block();
    const triple thread = port::thread();
    return (outside(filter, block.x) | outside(filter + 1, block.y) | outside(filter + 2, block.z) |
            outside(filter + 3, thread.x) | outside(filter + 4, thread.y) | outside(filter + 5, thread.z)) == 0;
}

DEVLOG_INLINE bool started() {
    return port::read_gate().level < DEVLOG_STOPPED;
}

// Whether this thread records a statement of this level. The filter works by changing the level, so that one comparison
// decides. Returning an answer from each case would cost another branch to merge them.
DEVLOG_INLINE bool wanted_here(u32 level) {
#ifdef DEVLOG_DETAIL_CALLS
    return level >= port::level_here<devlog_control>();
#else
    gate settings = port::read_gate();
    if (__builtin_expect(settings.filtered != 0 && level >= settings.level, 0))
        settings.level = passes_filter() ? 0U : DEVLOG_STOPPED;
    return level >= port::afresh(settings.level);
#endif
}

} // namespace devlog::detail

#endif
