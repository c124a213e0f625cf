// A plugin whose expectation fails three times as it is loaded.
#include <devlog/devlog.cuh>

namespace {

const struct fails {
    fails() noexcept {
        for (int i = 11; i < 14; ++i)
            DEVLOG_EXPECT(i < 10, "i=%d", i);
    }
} when_loaded;

} // namespace
