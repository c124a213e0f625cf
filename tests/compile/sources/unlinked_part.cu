// The second source file of unlinked.cu's program.
#include <devlog/devlog.cuh>

#ifdef __CUDACC__
__global__ void other_kernel(int n) {
    DEVLOG_MARK("%d", n);
}
#endif

void part(int *evaluated) {
    DEVLOG_ERROR("%d", ++*evaluated);
}
