// Cases for modules that NVRTC compiles while the program runs.
#include "support.cuh"

#include <devlog/devlog.h>

#include <cuda.h>
#include <nvrtc.h>
#include <vector>

static CUmodule compile(const char *source) {
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    char architecture[48];
    std::snprintf(architecture, sizeof architecture, "-arch=sm_%d%d", device.major, device.minor);
    const char *options[] = {"-std=c++17", "-I" DEVLOG_INCLUDE_DIR, architecture};

    nvrtcProgram program = nullptr;
    CHECK(nvrtcCreateProgram(&program, source, "generated.cu", 0, nullptr, nullptr));
    const nvrtcResult compiled = nvrtcCompileProgram(program, 3, options);
    size_t size = 0;
    CHECK(nvrtcGetProgramLogSize(program, &size));
    std::vector<char> bytes(size);
    CHECK(nvrtcGetProgramLog(program, bytes.data()));
    std::fputs(bytes.data(), stderr);
    CHECK(compiled);

    CHECK(nvrtcGetCUBINSize(program, &size));
    bytes.resize(size);
    CHECK(nvrtcGetCUBIN(program, bytes.data()));
    CHECK(nvrtcDestroyProgram(&program));
    CUmodule module = nullptr;
    CHECK(cuModuleLoadData(&module, bytes.data()));
    return module;
}

static void launch(CUmodule module, int step) {
    CUfunction kernel = nullptr;
    void *arguments[] = {&step};
    CHECK(cuModuleGetFunction(&kernel, module, "generated"));
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    finish();
}

static void bound() {
    CUmodule module = compile("#include <devlog/devlog.cuh>\n"
                              "extern \"C\" __global__ void generated(int step) { DEVLOG(\"step %d\", step); }\n");
    launch(module, 1);
    CHECK(devlog_bind_module(module));
    launch(module, 2);
    CHECK(cuModuleUnload(module));
}

static void too_new() {
    CUmodule module = compile("__constant__ unsigned long long devlog_binding[2] = {0, 999};\n"
                              "extern \"C\" __global__ void generated(int) { if (devlog_binding[0]) __trap(); }\n");
    CHECK(devlog_bind_module(module) != DEVLOG_ERROR_VERSION);
    launch(module, 1);
}

int main(int argc, char **argv) {
    CHECK(cudaSetDevice(0));
    CHECK(devlog_start(nullptr));
    return run_case(argc, argv, {{"bound", bound}, {"too_new", too_new}});
}
