// Cases for plain records: their text, their order, and when they appear.
#include "support.cuh"

#include <devlog/devlog.cuh>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

enum class colour : short { blue = -3 };

struct wrapper {
    __half bits;
    __host__ __device__ operator float() const { return __half2float(bits); }
};

__global__ void every_type(int one, const char *null_text) {
    const long big = -5000000000L * one;
    const size_t huge = ~size_t{0};
    DEVLOG("integers|%d %d %d %u %d %d", static_cast<signed char>(-8), static_cast<short>(-16), -one, ~0U, big, huge);
    DEVLOG("flags|%05d %-4d %+d %#x %o %c %*d %%", 42, 7, one, 255, 8, 'z', 4, 9);
    DEVLOG("others|%d %d %p", one == 1, colour::blue, reinterpret_cast<void *>(0xabc0));
    DEVLOG("floats|%f %.3e %g %.*f", 1.5F, 12345.678, 0.1, 2, 3.14159);
    DEVLOG("halves|%g %g %g", __float2half(0.25F), __float2bfloat16(-2.5F), wrapper{__float2half(8)});
    DEVLOG("vectors|%d %.1f %d %g", dim3(1, 2, 3), make_float2(0.5F, 1.5F), make_uchar4(4, 5, 6, 7),
           make_double2(8, 9));
    DEVLOG("natural|%v %v %v %v %v", one, 2.5F, true, "text", make_int2(3, 4));
    char text[300];
    for (int i = 0; i < 299; ++i)
        text[i] = static_cast<char>('a' + i % 26 * one);
    text[299] = '\0';
    DEVLOG("strings|%s %.3s %5s %s\n", "literal", text, "ab", null_text);
    DEVLOG("long|%s", text);
}

__global__ void hold(const volatile int *flag, unsigned number) {
    DEVLOG("holding %u", number);
    wait_for(flag);
    DEVLOG("released %u", number);
}

__global__ void speak_late() {
    pause_us(300000);
    DEVLOG("late words");
}

__global__ void say(int offset, const int *base) {
    const int step = offset + *base;
    pause_us(blockIdx.x * 3); // A straggler gives the next launch its chance to overtake.
    DEVLOG("step %d", step);
}

__global__ void advance(int *base, int steps) {
    *base += steps;
}

__global__ void everyone(int *evaluations) {
    DEVLOG_DEBUG("debug %d", atomicAdd(evaluations, 1));
    DEVLOG("info %d", atomicAdd(evaluations, 1));
    DEVLOG_EXPECT(blockIdx.x + blockIdx.y + threadIdx.x != 0);
}

static void types() {
    every_type<<<1, 1>>>(1, nullptr);
    finish();
}

static void held() {
    volatile int *flag = new_flag();
    hold<<<1, 1>>>(flag, argument);
    finish_on_release(flag);
}

static void no_synchronise() {
    speak_late<<<1, 1>>>();
}

static void hung_exit() {
    hold<<<1, 1>>>(new_flag(), 0);
}

static void one_stream() {
    const int *zero = new_counter();
    for (int step = 0; step < 1000; ++step)
        say<<<4, 2>>>(step, zero);
    finish();
}

static void joined_streams() {
    const int *zero = new_counter();
    const cudaStream_t streams[] = {new_stream(), new_stream()};
    cudaEvent_t done = nullptr;
    CHECK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
    for (int step = 0; step < 1000; ++step) {
        say<<<4, 2, 0, streams[step % 2]>>>(step, zero);
        CHECK(cudaEventRecord(done, streams[step % 2]));
        CHECK(cudaStreamWaitEvent(streams[1 - step % 2], done));
    }
    finish();
}

static void replays() {
    int *base = new_counter();
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = capture(stream, [&] {
        for (int offset = 0; offset < 4; ++offset)
            say<<<4, 2, 0, stream>>>(offset, base);
        advance<<<1, 1, 0, stream>>>(base, 4);
    });
    for (int replay = 0; replay < 250; ++replay)
        CHECK(cudaGraphLaunch(graph, stream));
    finish();
}

static void crowd() {
    int *counter = new_counter();
    everyone<<<dim3(5, 2), 64>>>(counter);
    int evaluations = 0;
    CHECK(cudaMemcpy(&evaluations, counter, sizeof evaluations, cudaMemcpyDeviceToHost));
    std::printf("%d evaluations\n", evaluations);
}

int main(int argc, char **argv) {
    devlog_start(nullptr); // Unchecked: the program must run on after a bad setting.
    return run_case(argc, argv,
                    {{"types", types},
                     {"held", held},
                     {"no_synchronise", no_synchronise},
                     {"hung_exit", hung_exit},
                     {"one_stream", one_stream},
                     {"joined_streams", joined_streams},
                     {"replays", replays},
                     {"crowd", crowd}});
}
