// Launches a kernel through the library's journal, or plainly if the process has no library.
#ifndef DEVLOG_DETAIL_LAUNCH_CUH
#define DEVLOG_DETAIL_LAUNCH_CUH

// Under DEVLOG_DISABLE this file is C++11, for bare.cuh.
#ifndef DEVLOG_DISABLE
#include "module.cuh"
#endif

namespace devlog { // NOLINT(modernize-concat-nested-namespaces)
namespace detail {

// Each source file has its own, because the meaning of stream 0 is a choice of each file.
namespace { // NOLINT(cert-dcl59-cpp)

// Taking the kernel first lets the arguments convert to its parameters' types, as they do in <<< >>>.
template <class... Parameters>
struct launcher {
    const char *name;
    void (*kernel)(Parameters...);

    cudaError_t operator()(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream, Parameters... args) const {
        void *addresses[] = {const_cast<void *>(static_cast<const volatile void *>(&args))..., nullptr};
        const void *symbol = reinterpret_cast<const void *>(kernel);
        auto launch = [&] { return cudaLaunchKernel(symbol, grid, block, addresses, shared_bytes, stream); };
#ifndef DEVLOG_DISABLE
        // The library is asked even while logging is stopped, so that what a capture holds never depends on that.
        if (library != nullptr) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
            stream = stream != nullptr ? stream : cudaStreamPerThread;
#endif
            cudaFunction_t function = nullptr;
            leaving_no_error([&] { return cudaGetFuncBySymbol(&function, symbol); });
            const auto run = [](void *context) -> int { return (*static_cast<decltype(launch) *>(context))(); };
            const devlog_launch_call call{
                function,     name, stream, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z},
                shared_bytes, run,  &launch};
            return static_cast<cudaError_t>(library->launch(&call));
        }
#endif
        return launch();
    }
};

template <class... Parameters>
launcher<Parameters...> launcher_for(const char *name, void (*kernel)(Parameters...)) {
    return {name, kernel};
}

} // namespace
} // namespace detail
} // namespace devlog

#endif
