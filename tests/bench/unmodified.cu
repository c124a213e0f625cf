// Measures launches in a program that knows nothing of devlog: their cost, or the memory over ten million.
#include "harness.cuh"

using namespace bench;

__global__ void nothing(int) {}

static void launch() {
    nothing<<<1, 32>>>(0);
}

int main(int argc, char **argv) {
    const std::string what = argc == 2 ? argv[1] : "";
    require(what == "cost" || what == "memory", "usage: bench_unmodified cost | memory");
    if (what == "cost") {
        // Each line of input asks for one timing.
        while (std::getchar() != EOF) {
            launch_us(1000, launch);
            std::printf("%f\n", launch_us(5000, launch));
            std::fflush(stdout);
        }
    } else {
        launch_us(1000000, launch);
        figure("after_one_million", resident_mib());
        launch_us(9000000, launch);
        figure("after_ten_million", resident_mib());
    }
}
