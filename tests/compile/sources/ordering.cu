// Kernels with nothing but one statement, so that every instruction in their PTX is devlog's.
#include <devlog/devlog.cuh>

extern "C" __global__ void statement(int n) {
    DEVLOG("%d", n);
}

extern "C" __global__ void assertion(int n) {
    DEVLOG_ASSERT(n > 0, "%d", n);
}

extern "C" __global__ void expectation(int n) {
    DEVLOG_EXPECT(n > 0, "%d", n);
}
