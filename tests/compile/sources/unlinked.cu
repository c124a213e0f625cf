// A program that has statements and no library. With an argument, its assertion fails.
#include <devlog/devlog.cuh>

#include <cstdio>

void part(int *evaluated);

#ifdef __CUDACC__
__global__ void kernel(int n) {
    DEVLOG("%d", n);
}

cudaError_t launch() {
    return DEVLOG_LAUNCH(kernel, 1, 1, 0, nullptr, 1);
}
#endif

int main(int argc, char **) {
    int evaluated = 0;
    DEVLOG_MARK("%d", ++evaluated);
    part(&evaluated);
    DEVLOG_ASSERT(argc == 1, "%d", argc);
    const bool expectation = DEVLOG_EXPECT(argc == 0, "%d", ++evaluated);
    std::printf("evaluated %d, expectation %d\n", evaluated, expectation);
}
