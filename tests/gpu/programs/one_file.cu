// The smallest program that logs. A test compiles it with nothing but the include path.
#include <devlog/devlog.cuh>

__global__ void hello() {
    DEVLOG("hello from thread %d", threadIdx.x);
}

int main() {
    hello<<<1, 2>>>();
}
