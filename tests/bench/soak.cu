// A program that knows nothing of devlog, for soak.py. Its arguments are steps: `launch=N` or `pause`.
#include "harness.cuh"

__global__ void step(unsigned long long) {}

int main(int word_count, char **words) {
    unsigned long long launches = 0;
    for (int i = 1; i < word_count; ++i) {
        const std::string word = words[i];
        if (word == "pause") {
            std::puts("paused");
            std::fflush(stdout);
            bench::require(std::getchar() != EOF, "the input ended");
            continue;
        }
        bench::require(word.rfind("launch=", 0) == 0, "usage: bench_soak [launch=N | pause]...");
        for (const auto end = launches + std::stoull(word.substr(word.find('=') + 1)); launches < end;)
            step<<<1, 32>>>(++launches);
        bench::require(cudaDeviceSynchronize() == cudaSuccess, "the launches failed");
    }
}
