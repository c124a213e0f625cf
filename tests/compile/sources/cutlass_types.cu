// The types of CUTLASS and CuTe. As plain C++ it is a program that logs them, and as CUDA it is kernels that do.
#include <devlog/cutlass.cuh>

#include <cutlass/layout/matrix.h>

using namespace cute;

#ifdef __CUDACC__
__global__ void fragment(const half_t *in, float *out, int steps) {
    Tensor sums = make_tensor<float>(Shape<Shape<_2, _2>, _2, _8>{});
    clear(sums);
    for (int step = 0; step < steps; ++step) {
        CUTE_UNROLL
        for (int i = 0; i < size(sums); ++i)
            sums(i) += in[step * 64 + i];
    }
    DEVLOG("%.2f %f %v", sums, sums(_, 1, _), sums.layout());
    DEVLOG_EXPECT_FINITE(sums);
    copy(sums, make_tensor(make_gmem_ptr(out), sums.shape()));
}

__global__ void shared_tile(cutlass::Array<half_t, 8> halves) {
    __shared__ half_t tile[32 * 32];
    DEVLOG_TILE("tile", make_tensor(make_smem_ptr(tile), composition(Swizzle<3, 3, 3>{}, Layout<Shape<_32, _32>>{})));
    DEVLOG("%f", halves);
}
#else
int main(int count, char **) {
    devlog_start(nullptr);
    cutlass::Array<cutlass::int4b_t, 8> packed;
    packed.fill(cutlass::int4b_t(1));
    packed[1] = cutlass::int4b_t(-3);
    const cute::array<half_t, 2> halves{half_t(0.5F), half_t(-2.0F)};
    DEVLOG("%d %.1f", packed, halves);
    DEVLOG("%v %v", cutlass::gemm::GemmCoord(1, 2, 3), make_coord(count, make_coord(_2{}, _)));

    const auto layout = make_layout(make_shape(_2{}, count + 2), LayoutRight{});
    DEVLOG("%v", layout);
    DEVLOG("%v", composition(Swizzle<1, 0, 1>{}, Layout<_4>{}));
    DEVLOG("%v", make_identity_layout(Shape<_2, _3>{}).stride());

    float numbers[6] = {0, 1, 2, 3, 4, 5};
    const Tensor matrix = make_tensor(make_gmem_ptr(&numbers[0]), layout);
    Tensor owned = make_tensor<float>(Shape<_2, _3>{});
    copy(matrix, owned);
    const cutlass::TensorView<float, cutlass::layout::ColumnMajor> view(numbers, 2, {2, 3});
    DEVLOG("%g %g %g %g %g", matrix, matrix(_, 1), owned, owned(1, _), view);
}
#endif
