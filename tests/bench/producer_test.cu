// Tests that a producer cut to 24 registers logs three integers, and that its matrix product stays right.
#include "matmul_problem.cuh"
#include "work.cuh"

using namespace bench;

constexpr int skipped = 77;

struct logging_producer : no_probe {
    static __device__ __forceinline__ void in_producer(int tile, int row, int column) {
        DEVLOG("tile %d at %d, %d", tile, row, column);
    }
};

static void collect(const devlog_record *const *records, size_t count, void *messages) {
    for (size_t i = 0; i < count; ++i) {
        char text[128];
        devlog_record_message(records[i], text, sizeof text);
        static_cast<std::vector<std::string> *>(messages)->push_back(text);
    }
}

int main() {
    if (!matmul::is_supported()) {
        std::puts("skipped: this test needs a Hopper GPU");
        return skipped;
    }
    static std::vector<std::string> messages;
    devlog_options options = DEVLOG_OPTIONS_INIT;
    options.callback = collect;
    options.user = &messages;
    start(options);

    const unsigned wrong = matmul::problem().launch_and_count_wrong<logging_producer>();
    deliver();
    devlog_stop();
    require(wrong == 0, std::to_string(wrong) + " elements of the product are wrong");
    require(messages.size() == matmul::tiles, std::to_string(messages.size()) + " records are not one for each tile");
    for (int tile = 0; tile < matmul::tiles; ++tile) {
        const std::string expected = "tile " + std::to_string(tile) + " at " + std::to_string(matmul::first_row(tile)) +
                                     ", " + std::to_string(matmul::first_column(tile));
        require(std::count(messages.begin(), messages.end(), expected) == 1, "no record says: " + expected);
    }
}
