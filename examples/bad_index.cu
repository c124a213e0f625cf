// A program with no devlog code, in which one thread of one launch reads far outside a table.
#include <cstdio>
#include <vector>

constexpr unsigned rows = 256, tokens = 1024, batches = 4;
constexpr unsigned padding = ~0U;

__global__ void embed(float *out, const float *table, const unsigned *ids) {
    const unsigned token = blockIdx.x * blockDim.x + threadIdx.x;
    out[token] = table[ids[token]]; // The bug: padding has no row.
}

__global__ void square(float *out) {
    const unsigned token = blockIdx.x * blockDim.x + threadIdx.x;
    out[token] *= out[token];
}

int main() {
    std::vector<unsigned> text(batches * tokens, 7);
    text[2 * tokens + 700] = padding;
    float *out = nullptr, *table = nullptr;
    unsigned *ids = nullptr;
    cudaMalloc(&out, tokens * sizeof *out);
    cudaMalloc(&table, rows * sizeof *table);
    cudaMalloc(&ids, text.size() * sizeof *ids);
    cudaMemset(table, 0, rows * sizeof *table);
    cudaMemcpy(ids, text.data(), text.size() * sizeof *ids, cudaMemcpyHostToDevice);
    for (size_t batch = 0; batch < batches; ++batch) {
        embed<<<tokens / 128, 128>>>(out, table, ids + batch * tokens);
        square<<<tokens / 128, 128>>>(out);
    }
    const cudaError_t error = cudaDeviceSynchronize();
    std::puts(cudaGetErrorString(error));
    return error == cudaSuccess ? 0 : 1;
}
