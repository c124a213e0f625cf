// Connects a source file's host code and its device module to the library, if the process has loaded it.
#ifndef DEVLOG_DETAIL_MODULE_CUH
#define DEVLOG_DETAIL_MODULE_CUH

#include "layout.h"

// The library finds this variable by name, so it is in no namespace. With -rdc, nvcc would rename a static variable.
#if defined(__CUDACC_RDC__)
inline __constant__ devlog_binding_words devlog_binding = {0, DEVLOG_LAYOUT, 0, 0};
#elif defined(__CUDACC__)
static __constant__ devlog_binding_words devlog_binding = {0, DEVLOG_LAYOUT, 0, 0};
#endif

#ifndef __CUDACC_RTC__

#include <dlfcn.h>

namespace devlog::detail {

// This pointer is hidden, so that each shared library has its own copy, and dlclose can unload that library.
__attribute__((visibility("hidden"))) inline const devlog_library *library = nullptr;

#ifdef __CUDACC__
// Runs `call`, and clears any CUDA error that it leaves, unless the program already had an error pending.
template <class Call>
static cudaError_t leaving_no_error(Call call) {
    const cudaError_t waiting = cudaPeekAtLastError();
    const cudaError_t status = call();
    if (status != cudaSuccess && waiting == cudaSuccess)
        static_cast<void>(cudaGetLastError());
    return status;
}
#endif

namespace { // NOLINT(cert-dcl59-cpp): each source file has its own device module, and so its own registration

class registration {
  public:
    registration() noexcept {
        // A weak symbol would miss a library that was loaded with RTLD_LOCAL, as Python's extensions are.
        void *handle = dlopen(DEVLOG_LIBRARY_NAME, RTLD_LAZY | RTLD_NOLOAD);
        if (handle == nullptr)
            return;
        const auto add = reinterpret_cast<devlog_add_module_function>(dlsym(handle, DEVLOG_ADD_MODULE_NAME));
        added_to = add != nullptr ? add(&module) : nullptr;
        if (added_to != nullptr)
            library = added_to;
    }

    ~registration() {
        if (added_to != nullptr)
            added_to->remove_module(&module);
    }

    registration(const registration &) = delete;
    registration &operator=(const registration &) = delete;

  private:
#ifdef __CUDACC__
    // Only the runtime that this file was linked with knows its module.
    static int locate(void **address) {
        return leaving_no_error([address] { return cudaGetSymbolAddress(address, devlog_binding); });
    }
    const devlog_module module{DEVLOG_LAYOUT, locate};
#else
    const devlog_module module{DEVLOG_LAYOUT, nullptr};
#endif
    const devlog_library *added_to = nullptr;
};

#if !defined(DEVLOG_DISABLE) && !defined(DEVLOG_DETAIL_UNREGISTERED)
const registration this_file;
#endif

} // namespace
} // namespace devlog::detail

#endif
#endif
