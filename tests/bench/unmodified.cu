// Measures a program that knows nothing of devlog: its launches, its streams, a huge graph, and its faults.
#include "harness.cuh"

#include <sys/resource.h>

#include <map>

using namespace bench;

__global__ void nothing(int) {}

__device__ void pause_ns(unsigned long long ns) {
    for (const auto start = device_ns(); device_ns() - start < ns;)
        __nanosleep(1000);
}

__global__ void twenty_ms() {
    pause_ns(20000000);
}

// One thread reads a bad address, and the others stay on the GPU until it has.
__global__ void one_bad_load(int *words, long far) {
    const bool guilty = blockIdx.x == gridDim.x - 1 && threadIdx.x == 9;
    words[1] = words[guilty ? far : 0];
    pause_ns(2000000000);
}

static void launch() {
    nothing<<<1, 32>>>(0);
}

// Each line of input asks for one timing.
static void cost() {
    while (std::getchar() != EOF) {
        launch_us(1000, launch);
        std::printf("%f\n", launch_us(5000, launch));
        std::fflush(stdout);
    }
}

static void memory() {
    launch_us(1000000, launch);
    figure("after_one_million", resident_mib());
    launch_us(9000000, launch);
    figure("after_ten_million", resident_mib());
}

static void streams() {
    std::vector<cudaStream_t> all(100);
    for (cudaStream_t &stream : all)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    const auto round = [&] {
        for (cudaStream_t stream : all)
            twenty_ms<<<1, 32, 0, stream>>>();
        synchronise();
    };
    figure("ms", 1e3 * median_of(5, [&] { return wall_s(round); }));
}

static void instantiate() {
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int node = 0; node < 50000; ++node)
        nothing<<<1, 32, 0, stream>>>(node);
    CHECK(cudaStreamEndCapture(stream, &graph));
    figure("ms", 1e3 * wall_s([&] { CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0)); }));
}

static double peak_mib() {
    rusage usage = {};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<double>(usage.ru_maxrss) / 1024;
}

static void fault_in(unsigned blocks, unsigned threads) {
    int *words = nullptr;
    CHECK(cudaMalloc(&words, 2 * sizeof *words));
    launch();
    synchronise();
    const double before = peak_mib(), start = now_s();
    figure("launched_s", start);
    one_bad_load<<<blocks, threads>>>(words, 1L << 36);
    while (cudaDeviceSynchronize() == cudaSuccess && now_s() - start < 10)
        usleep(1000);
    figure("grown_mib", peak_mib() - before);
    std::exit(1);
}

static void fault() {
    fault_in(2, 64);
}

static void crowded_fault() {
    int multiprocessors = 0;
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    fault_in(2 * static_cast<unsigned>(multiprocessors), 1024);
}

int main(int argc, char **argv) {
    const std::map<std::string, void (*)()> cases = {{"cost", cost},       {"memory", memory},
                                                     {"streams", streams}, {"instantiate", instantiate},
                                                     {"fault", fault},     {"crowded_fault", crowded_fault}};
    const auto found = cases.find(argc == 2 ? argv[1] : "");
    require(found != cases.end(),
            "usage: bench_unmodified cost | memory | streams | instantiate | fault | crowded_fault");
    found->second();
}
