// Records a statement that is on: finds its site, gathers its values, and hands them to the writer.
#ifndef DEVLOG_DETAIL_LOG_CUH
#define DEVLOG_DETAIL_LOG_CUH

#include "../level.h"
#include "item.cuh"

namespace devlog::detail {

struct log_action {
    template <class Values>
    static DEVLOG_INLINE void run(u32 site, const Values &values) {
        const control_ref control = port::control();
        // The thread may have read its level long ago, and logging may have stopped since.
        const u32 level = port::peek(&control->level);
        if constexpr (Values::is_item) {
            if (level < DEVLOG_STOPPED)
                write_in_turns<true>({control, DEVLOG_CHANNEL_LOG}, site, values);
        } else {
            const bool wide = needs_extension(control);
            if (level < DEVLOG_STOPPED)
                write_log(control, site, wide, values);
        }
    }
};

template <class Text, class Checked, class Tuple>
DEVLOG_INLINE void log_described(const Text &text, Checked, const Tuple &all) {
    const control_ref control = port::control();
    if constexpr (calls_writer || Checked::is_item) {
        const u32 site = site_of(control, text);
        perform<log_action>(site, Checked::gather(all));
    } else {
        // Inline, the two loads can go out together.
        const u64 cached = first_look(control, text.key);
        const bool wide = needs_extension(control);
        const u32 site = site_from(cached, control, text);
        write_log(control, site, wide, Checked::gather(all));
    }
}

template <u32 Kind, u32 Level, u64 Function, class Source, class... Args>
DEVLOG_INLINE void log(Source, const char *function, const held<Args...> &args) {
    using checked = arguments<Source, Args...>;
    log_described(describe<Kind, Level, Function, typename checked::source>(function, typename checked::types{}),
                  checked{}, args.values);
}

// A tile's label is not a format, so its matrix is checked against this one.
struct tile_format {
    static DEVLOG_INLINE constexpr source_text text() { return {"\0\0%v", 5, 0}; }
};

template <u64 Function, class Source, class Matrix>
DEVLOG_INLINE void log_tile(Source, const char *function, const Matrix &matrix) {
    using checked = arguments<tile_format, Matrix>;
    using source = shaped_source<Source, argument<wanted::anything, bare<Matrix>>>;
    log_described(describe<DEVLOG_SITE_TILE, DEVLOG_LEVEL_INFO, Function, source>(function, typename checked::types{}),
                  checked{}, tuple<const Matrix &>{{matrix}});
}

} // namespace devlog::detail

#endif
