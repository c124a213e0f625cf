// A user's program. Its binary, as devlog 1.0.0 built it, is in format-1.tar.xz.
#include <devlog/devlog.cuh>

#include <cstdio>

static size_t seen;

static void count_records(const devlog_record *const *, size_t count, void *) {
    seen += count;
}

// It exits inside a mark, and with a status that keeps its rings.
[[noreturn]] static void leave(int count) {
    const size_t taken = devlog_take_failures(nullptr, nullptr);
    DEVLOG_MARK("leaving with %d", count);
    devlog_flush();
    std::printf("callback saw %zu, took %zu\n", seen, taken);
    exit(1);
}

int main() {
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.callback = count_records;
    devlog_start(&options);
    const int count = 7;
    DEVLOG("%d %d %.1f %s", count, -8L, 1.5F, "text");
    DEVLOG_DEBUG("below the level");
    DEVLOG_WARN("careful");
    devlog_note("a %s", "note");
    DEVLOG_PROGRESS_ADD("rows", 4, 4);
    DEVLOG_EXPECT(count < 7, "%d", count);
    leave(count);
}
