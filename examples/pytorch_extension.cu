// A PyTorch extension logs with one include and one statement. pytorch_extension.py builds and calls it.
#include <devlog/devlog.cuh>

#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

__global__ void square_kernel(at::Half *data, int64_t size) {
    const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (index >= size)
        return;
    const at::Half value = data[index];
    DEVLOG("squaring %.1f", value);
    data[index] = value * value;
}

static void square_(const at::Tensor &data) {
    TORCH_CHECK(data.is_cuda() && data.is_contiguous(), "square_ needs a contiguous CUDA tensor");
    const auto blocks = static_cast<unsigned>(data.numel() / 256 + 1);
    square_kernel<<<blocks, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(data.data_ptr<at::Half>(), data.numel());
}

TORCH_LIBRARY(example, library) {
    library.def("square_(Tensor(a!) data) -> ()", &square_);
}
