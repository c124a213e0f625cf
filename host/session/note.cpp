// Lets the library's C code write a record, through the one writer.
#include "session/note.h"

#define DEVLOG_DETAIL_UNREGISTERED // This file is not one of the program's modules.
#include <devlog/devlog.cuh>

namespace {

struct note_source {
    static constexpr devlog::detail::source_text text() {
        // A note has no file. Its arguments are written "format, text", and its format is "%s".
        return {"\0format, text\0%s", sizeof("\0format, text\0%s"), 0};
    }
};

} // namespace

void note_connect(const devlog_library *library) {
    devlog::detail::library = library;
}

void note_write(const char *text) {
    namespace detail = devlog::detail;
    const detail::control_ref control = detail::port::control();
    const detail::u32 site = detail::site_of<DEVLOG_SITE_NOTE, DEVLOG_LEVEL_INFO, detail::name_key(""), note_source>(
        control, "", detail::indices<detail::string_type>{});
    detail::payload<1, 1, NOTE_BYTES> values{};
    detail::put_string<0, 0>(values, reinterpret_cast<const detail::u8 *>(text), ~0U);
    detail::write_records(control, site, values);
}
