// Stands in for a program with any number of statements, which would take minutes to compile.
#ifndef DEVLOG_TESTS_NUMBERED_STATEMENT_CUH
#define DEVLOG_TESTS_NUMBERED_STATEMENT_CUH

#include <devlog/devlog.cuh>

// The text is about as long as a real statement's.
#define NUMBERED_TEXT                                                                                                  \
    "/the/path/of/a/file/that/lies/deep/in/a/large/project/with/a/great/many/folders/statements.cu\0\"statement "      \
    "%u\", line\0statement %u"

struct numbered_source {
    static DEVLOG_INLINE constexpr devlog::detail::source_text text() {
        return {NUMBERED_TEXT, sizeof(NUMBERED_TEXT), 0};
    }
};

// Does what DEVLOG("statement %u", line) would do if it stood on that line.
DEVLOG_INLINE void log_numbered(unsigned line) {
    namespace detail = devlog::detail;
    constexpr unsigned type = DEVLOG_SCALAR_U32 | 1U << DEVLOG_TYPE_SHIFT;
    constexpr devlog_u64 function = detail::name_key("f");
    const detail::control_ref control = detail::port::control();
    constexpr unsigned traits = detail::site_traits<DEVLOG_SITE_LOG, DEVLOG_LEVEL_INFO, type>;
    detail::site_text text = detail::text_of<0, traits, function, type>("f", numbered_source::text());
    text.line = line;
    text.key = detail::site_key<type>(function, detail::source_text{text.source, text.source_size, line}, text.traits);
    detail::payload<1, 0> values{};
    values.words[0] = line;
    detail::write_log(control, detail::find_site<type>(control, text), detail::needs_extension(control), values);
}

#endif
