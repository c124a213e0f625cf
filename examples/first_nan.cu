// A softmax gives NaN for one row in a thousand. A check after each step finds the first step that goes wrong, and the
// thread that fails shows what it was given.
#include <devlog/devlog.cuh>

#include <cstdio>

constexpr unsigned rows = 1024, columns = 8;

__global__ void fill(float *scores) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    scores[i] = i == 700 * columns + 5 ? 95.0F : static_cast<float>(i % 13) / 2;
}

__global__ void softmax(const float *scores, float *out) {
    const unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
    const float *mine = scores + row * columns;
    if (!DEVLOG_EXPECT_FINITE(devlog::span(mine, columns)))
        return;

    float weights[columns], sum = 0;
#pragma unroll
    for (unsigned i = 0; i < columns; ++i) {
        weights[i] = expf(mine[i]); // The bug: the row's largest score should be subtracted first.
        sum += weights[i];
    }
    if (!DEVLOG_EXPECT_FINITE(weights))
        DEVLOG("row %u had the scores %g", row, devlog::span(mine, columns));

#pragma unroll
    for (unsigned i = 0; i < columns; ++i)
        out[row * columns + i] = weights[i] / sum;
}

int main() {
    devlog_start(nullptr);
    float *scores = nullptr, *out = nullptr, result = 0;
    cudaMalloc(&scores, sizeof(float) * rows * columns);
    cudaMalloc(&out, sizeof(float) * rows * columns);
    fill<<<rows * columns / 256, 256>>>(scores);
    DEVLOG_LAUNCH(softmax, rows / 256, 256, 0, nullptr, scores, out);
    cudaMemcpy(&result, out + 700 * columns + 5, sizeof result, cudaMemcpyDeviceToHost);
    std::printf("the largest weight of row 700 is %f\n", static_cast<double>(result));
}
