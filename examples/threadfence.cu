// __threadfence() doesn't wait for other blocks. The log's order shows the race, and shows that two launches cure it.
#include <devlog/devlog.cuh>

constexpr unsigned blocks = 4;

__device__ void produce(volatile unsigned *slots) {
    for (unsigned work = 0; work < blockIdx.x * 20; ++work) // Blocks seldom have the same amount to do.
        __nanosleep(1000000);
    const unsigned index = blockIdx.x;
    slots[index] = 100 + index;
    DEVLOG("wrote slot %u", index);
}

__device__ void consume(const volatile unsigned *slots) {
    const unsigned index = (blockIdx.x + 1) % blocks;
    const unsigned value = slots[index];
    DEVLOG("read slot %u", index);
    DEVLOG_EXPECT(value == 100 + index, "slot %u holds %u", index, value);
}

__global__ void write_then_read(unsigned *slots) {
    produce(slots);
    __threadfence();
    consume(slots);
}

__global__ void write_only(unsigned *slots) {
    produce(slots);
}

__global__ void read_only(const unsigned *slots) {
    consume(slots);
}

int main() {
    devlog_start(nullptr);
    unsigned *slots = nullptr;
    cudaMalloc(&slots, 2 * blocks * sizeof(unsigned));
    cudaMemset(slots, 0, 2 * blocks * sizeof(unsigned));

    DEVLOG_LAUNCH(write_then_read, blocks, 1, 0, nullptr, slots);

    DEVLOG_LAUNCH(write_only, blocks, 1, 0, nullptr, slots + blocks);
    DEVLOG_LAUNCH(read_only, blocks, 1, 0, nullptr, slots + blocks);
    cudaFree(slots);
}
