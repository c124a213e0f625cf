// Programs that hold statements, but neither link the library nor start it, for `devlog run`.
#include "support.cuh"

#include <devlog/devlog.cuh>

__global__ void greet(int *counter) {
    const int count = ++*counter;
    DEVLOG("greeting %d", count);
}

__global__ void load_batch(const volatile int *flag) {
    DEVLOG_MARK("wait for the batch");
    wait_for(flag);
}

__global__ void all_reduce(const volatile int *flag) {
    DEVLOG_MARK("wait for peers");
    wait_for(flag);
}

static void greeting() {
    greet<<<1, 1>>>(new_counter());
    finish();
    wait_for_release();
}

static void replays() {
    int *counter = new_counter();
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = capture(stream, [&] {
        greet<<<1, 1, 0, stream>>>(counter);
        greet<<<1, 1, 0, stream>>>(counter);
    });
    for (int replay = 0; replay < 20; ++replay)
        CHECK(cudaGraphLaunch(graph, stream));
    finish();
}

// The argument is the rank. Rank 2 never reaches the collective that the others wait in.
static void stalled_job() {
    const volatile int *never = new_flag();
    if (argument == 2)
        load_batch<<<1, 32>>>(never);
    else
        all_reduce<<<1, 32>>>(never);
    finish();
}

int main(int argc, char **argv) {
    return run_case(argc, argv, {{"greeting", greeting}, {"replays", replays}, {"stalled_job", stalled_job}});
}
