// A user's program. It logs from the host, and from a kernel if there is a GPU. With an argument it leaves its rings.
#include <devlog/devlog.cuh>

#include <cstdio>

__host__ __device__ void greet(const char *place, int answer) {
    DEVLOG_MARK("greeting %d", answer);
    DEVLOG_ASSERT(answer > 0, "answer=%d", answer);
    if (DEVLOG_EXPECT(place != nullptr))
        DEVLOG("hello from the %s, %d", place, answer);
    DEVLOG_PROGRESS_ADD("greetings", 1, 2);
}

__global__ void kernel(int answer) {
    greet("kernel", answer);
}

int main(int argc, char **) {
    if (devlog_start(nullptr) != DEVLOG_OK)
        return 1;
    greet("host", 42);
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0)
        DEVLOG_LAUNCH(kernel, 1, 1, 0, nullptr, 42);
    std::printf("%s %s %d\n", DEVLOG_VERSION, devlog_version(), gpus);
    return argc > 1 ? 3 : 0;
}
