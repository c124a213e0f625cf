// A sum goes wrong after an optimisation. `devlog diff` finds the first value that changed, and the thread that had it.
//
//   DEVLOG_OUTPUT=none DEVLOG_FILE=good.dlog build/bin/two_builds
//   DEVLOG_OUTPUT=none DEVLOG_FILE=bad.dlog build/bin/two_builds_branchless
//   build/bin/devlog diff good.dlog bad.dlog
#include <devlog/devlog.cuh>

#include <cstdio>
#include <vector>

constexpr unsigned threads = 256;

__global__ void sum(const float *values, unsigned n, float *total) {
    __shared__ float partial[threads];
    const unsigned t = threadIdx.x, i = blockIdx.x * threads + t;
#ifdef BRANCHLESS
    partial[t] = values[min(i, n - 1)]; // The bug: threads past the end add the last value again.
#else
    partial[t] = i < n ? values[i] : 0.0F;
#endif
    DEVLOG("loaded %v", partial[t]);
    for (unsigned stride = threads / 2; stride > 0; stride /= 2) {
        __syncthreads();
        if (t < stride) {
            partial[t] += partial[t + stride];
            DEVLOG("stride %u: %v", stride, partial[t]);
        }
    }
    if (t == 0)
        atomicAdd(total, partial[0]);
}

int main() {
    devlog_start(nullptr);
    constexpr unsigned n = 1000;
    const std::vector<float> ones(n, 1.0F);
    float *values = nullptr, *total = nullptr;
    cudaMalloc(&values, n * sizeof(float));
    cudaMalloc(&total, sizeof(float));
    cudaMemcpy(values, ones.data(), n * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemset(total, 0, sizeof(float));

    DEVLOG_LAUNCH(sum, (n + threads - 1) / threads, threads, 0, nullptr, values, n, total);

    float result = 0;
    cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
    std::printf("the sum of %u ones is %g\n", n, result);
}
