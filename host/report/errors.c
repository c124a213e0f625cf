/* What CUDA's sticky errors mean, and what usually causes them. */
#include "report/errors.h"

#include "report/report.h"

static const struct error_meaning meanings[] = {
    {214, "uncorrectable ECC error", {"faulty GPU memory (see nvidia-smi -q -d ECC)"}},
    {220, "uncorrectable NVLink error", {"a faulty link between GPUs (see the Xid lines in dmesg)"}},
    {226,
     "contained GPU error",
     {"a bad access to a peer GPU's memory over NVLink", "a hardware error (see the Xid lines in dmesg)"}},
    {700,
     "illegal memory access",
     {"an index out of bounds", "a null, freed or host pointer", "too little dynamic shared memory"}},
    {701,
     "too many resources requested for launch",
     {"more registers than a block may have (use fewer threads, or __launch_bounds__)", "wrong arguments"}},
    {702, "launch timed out", {"a kernel that ran longer than the watchdog allows", "an endless loop or a deadlock"}},
    {709, "context destroyed", {"cudaDeviceReset or cuCtxDestroy while the context was in use"}},
    {710,
     "device-side assert triggered",
     {"an assert() in the kernel, whose text is on the program's stderr", "in PyTorch, an index out of range"}},
    {714, "hardware stack error", {"recursion that is too deep", "a write past a local array"}},
    {715,
     "illegal instruction",
     {"a trap, on some GPUs", "a bad function pointer", "more registers than setmaxnreg left",
      "a bad wgmma or TMA use"}},
    {716,
     "misaligned address",
     {"a pointer cast to a wider type, such as float4", "an odd offset into shared memory or a packed struct"}},
    {717,
     "invalid address space",
     {"an atomic on a local variable", "a global, shared or local pointer where another kind is needed"}},
    {718,
     "invalid program counter",
     {"a bad or host function pointer", "a virtual call on an object made on the host"}},
    {719,
     "unspecified launch failure",
     {"__trap(), as libraries call on a timeout", "shared memory out of bounds", "a bad pointer"}},
    {721, "tensor memory leak", {"a block that ended without tcgen05.dealloc for all that it allocated"}},
    {810,
     "MPS client terminated",
     {"terminate_client, sent to the MPS server by a user or a scheduler (see the server's log)"}},
    {911,
     "external device error",
     {"a device outside CUDA that signalled an error on a semaphore that CUDA was waiting for"}},
};

static const struct error_meaning unknown = {
    0, "CUDA error", {"a fault in a kernel, the driver or the GPU (see CUresult in cuda.h, and Xid lines in dmesg)"}};

const struct error_meaning *error_meaning(uint32_t code) {
    for (size_t i = 0; i < sizeof meanings / sizeof *meanings; ++i)
        if (meanings[i].code == code)
            return &meanings[i];
    return &unknown;
}

const char *report_error_name(uint32_t code) {
    return error_meaning(code)->name;
}
