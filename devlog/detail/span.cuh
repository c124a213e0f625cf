// Times a scope for DEVLOG_SPAN, and writes one record for the warp when it ends.
#ifndef DEVLOG_DETAIL_SPAN_CUH
#define DEVLOG_DETAIL_SPAN_CUH

#include "log.cuh"

namespace devlog::detail {

// The first of the lanes that enter together keeps the time, and the values, for them all.
template <u64 Function, class Source, class... Args>
class span_scope {
    using checked = arguments<Source, Args...>;
    static_assert(!checked::is_item,
                  "devlog: DEVLOG_SPAN takes no large array and no devlog::span; log it with DEVLOG");

  public:
    DEVLOG_INLINE explicit span_scope(const char *name) : function(name) {}

    DEVLOG_INLINE span_scope *enter(const held<Args...> &args) {
        if constexpr (!checked::is_item)
            values = checked::template gather<DEVLOG_SPAN_WORDS>(args.values);
        leads = (port::active_lanes() & port::lanes_below()) == 0;
        entered = true;
        start_ns = port::now_ns();
        return this;
    }

    DEVLOG_INLINE ~span_scope() {
        if (!entered)
            return;
        // If the other lanes went on without the one that writes, they would enter the next span as a second group.
        const u32 lanes = port::active_lanes();
        if (leads)
            finish();
        port::meet(lanes);
    }

    span_scope(const span_scope &) = delete;
    span_scope &operator=(const span_scope &) = delete;

  private:
    DEVLOG_INLINE void finish() {
        // The entry's own time is later, by as long as the writer takes to find its site and to get room.
        const u64 end_ns = port::now_ns();
        const u64 duration_ns = end_ns > start_ns ? end_ns - start_ns : 0;
        u32 *own = values.words + checked::words;
        own[0] = static_cast<u32>(end_ns);
        own[1] = static_cast<u32>(end_ns >> 32);
        own[2] = static_cast<u32>(duration_ns);
        own[3] = (static_cast<u32>(duration_ns >> 32) & 0xffffU) | place_on_chip() << 16;
        const control_ref control = port::control();
        const auto text = describe<DEVLOG_SITE_SPAN, DEVLOG_LEVEL_INFO, Function, typename checked::source>(
            function, typename checked::types{});
        if constexpr (calls_writer) {
            perform<log_action>(site_of(control, text), values);
        } else {
            // A span often ends just behind a tile's stores, where each load waits long. So these go out together.
            const u64 cached = first_look(control, text.key);
            const u32 level = port::peek(&control->level);
            const bool wide = needs_extension(control);
            const u32 site = site_from(cached, control, text);
            if (level < DEVLOG_STOPPED)
                write_log(control, site, wide, values);
        }
    }

    static DEVLOG_INLINE u32 place_on_chip() {
#ifdef __CUDA_ARCH__
        return port::sm() % 1024U | port::warp_in_sm() << 10;
#else
        return 0;
#endif
    }

    const char *function;
    bool entered = false;
    bool leads = false;
    u64 start_ns = 0;
    payload<checked::words + DEVLOG_SPAN_WORDS, checked::strings> values{};
};

template <u64 Function, class Source, class... Args>
DEVLOG_INLINE span_scope<Function, Source, Args...> span_for(statement_types<Source, Args...>, const char *function) {
    return span_scope<Function, Source, Args...>(function);
}

} // namespace devlog::detail

#endif
