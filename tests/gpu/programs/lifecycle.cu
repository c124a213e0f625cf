// Cases for starting and stopping at awkward moments.
#include "support.cuh"

#include <devlog/devlog.cuh>

#include <csignal>
#include <sys/wait.h>
#include <unistd.h>

__global__ void say(int step) {
    DEVLOG("step %d", step);
}

static void say_once(int step) {
    say<<<1, 1>>>(step);
    finish();
}

static void never_started() {
    say_once(1);
}

// Each step laps the smallest ring. The graph was captured before any start, and step 2 falls after a stop.
static void restart() {
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = capture(stream, [&] { say<<<1, 1, 0, stream>>>(0); });
    const size_t ring_bytes[] = {64 << 10, 0, 64 << 10, 1 << 20, 128 << 10};
    for (int step = 1; step <= 5; ++step) {
        devlog_options options = DEVLOG_OPTIONS_INIT;
        options.ring_bytes = ring_bytes[step - 1];
        if (step != 2)
            CHECK(devlog_start(&options));
        say<<<64, 256, 0, stream>>>(step);
        CHECK(cudaGraphLaunch(graph, stream));
        finish();
        devlog_stop();
    }
}

static void reset() {
    for (int step = 1; step <= 3; ++step) {
        CHECK(devlog_start(nullptr));
        CHECK(devlog_start(nullptr));
        CHECK(DEVLOG_LAUNCH(say, 1, 1, 0, nullptr, step));
        finish();
        CHECK(cudaDeviceReset());
    }
}

// One child exits as a program does, and the other outlives its parent.
static void forks() {
    CHECK(devlog_start(nullptr));
    say_once(1);
    const pid_t child = fork();
    if (child == 0)
        std::exit(0);
    int status = -1;
    CHECK(waitpid(child, &status, 0) != child || status != 0);
    say_once(2);
    CHECK(devlog_flush());
    if (fork() == 0) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        wait_for_release();
        _exit(0);
    }
    std::raise(SIGKILL);
}

static void start_in_capture() {
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = capture(stream, [&] {
        say<<<1, 1, 0, stream>>>(1);
        CHECK(devlog_start(nullptr));
        say<<<1, 1, 0, stream>>>(2);
        usleep(300000); // Lets devlog's threads take their turns while the capture is open.
    });
    CHECK(cudaGraphLaunch(graph, stream));
    finish();
}

static void pending_error() {
    say<<<1, 2000>>>(1);
    std::puts(cudaGetErrorName(cudaPeekAtLastError()));
    CHECK(devlog_start(nullptr));
    devlog_set_level(DEVLOG_LEVEL_DEBUG);
    CHECK(devlog_flush());
    devlog_take_failures(nullptr, nullptr);
    devlog_stop();
    std::puts(cudaGetErrorName(cudaGetLastError()));
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {{"never_started", never_started},
                     {"restart", restart},
                     {"reset", reset},
                     {"forks", forks},
                     {"start_in_capture", start_in_capture},
                     {"pending_error", pending_error}});
}
