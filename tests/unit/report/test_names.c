/* Shortened kernel names, and the frames of a stack that a report shows. */
#include "scene.h"

#include "base/source_file.h"
#include "report/callers.h"
#include "report/kernel_name.h"

#include <stdlib.h>

static const char *const names[][2] = {
    {"void fill<float>(float*, int)", "fill<float>(float*, int)"},
    {"void at::native::vectorized_gather_kernel<16, long>(char*, char*, long*, int, long, long, long, long, bool)",
     "vectorized_gather_kernel<16, long>"},
    {"void at::native::vectorized_elementwise_kernel<4, at::native::AUnaryFunctor<float, float, float, "
     "at::native::binary_internal::MulFunctor<float> >, std::array<char*, 2ul> >(int, at::native::AUnaryFunctor<float, "
     "float, float, at::native::binary_internal::MulFunctor<float> >, std::array<char*, 2ul>)",
     "vectorized_elementwise_kernel<MulFunctor, AUnaryFunctor, ...>"},
    {"void at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl_nocast<at::native::(anonymous "
     "namespace)::gelu_kernel(at::TensorIteratorBase&)::{lambda()#1}::operator()() const::{lambda(float)#1}>(at::"
     "TensorIteratorBase&, int const&)::{lambda(int)#1}>(int, int)",
     "elementwise_kernel<128, 2, gpu_kernel_impl_nocast<gelu_kernel::lambda>::lambda>"},
    {"void cutlass::device_kernel<cutlass::gemm::kernel::GemmUniversal<cute::tuple<int, int, int, int>, "
     "cutlass::gemm::collective::CollectiveMma<cutlass::gemm::MainloopSm90TmaGmmaWarpSpecialized<7, "
     "cute::tuple<cute::C<2>, cute::C<1>, cute::C<1> > >, cute::tuple<cute::C<128>, cute::C<256>, cute::C<64> >, "
     "cutl...",
     "device_kernel<tuple<128, 256, 64>, MainloopSm90TmaGmmaWarpSpecialized, ...>"},
    {"void cutlass::Kernel<cutlass::gemm::kernel::Gemm<cutlass::gemm::threadblock::MmaMultistage<cutlass::gemm::"
     "GemmShape<128, 64, 32>, cutlass::half_t, (cutlass::arch::CacheOperation::Kind)1, cutlass::layout::RowMajor>, "
     "Epilogue, Swizzle"
     "> >(int)",
     "Kernel<GemmShape<128, 64, 32>, Gemm, ...>"}};

static void a_long_name_keeps_its_telling_part(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof names / sizeof *names; ++i) {
        struct buffer name = {0};
        kernel_name_add_short(&name, names[i][0], 80);
        assert_string_equal(buffer_text(&name), names[i][1]);
        buffer_free(&name);
    }
}

static void in_less_room_a_lambda_leaves_only_its_function(void **state) {
    (void)state;
    struct buffer name = {0};
    kernel_name_add_short(&name, names[3][0], 48);
    assert_string_equal(buffer_text(&name), "elementwise_kernel<gelu_kernel, ...>");
    buffer_free(&name);
}

static void no_piece_of_a_name_grows_or_gives_types_outside_itself(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof names / sizeof *names; ++i) {
        for (size_t cut = 0, length = strlen(names[i][0]); cut < 2 * length; ++cut) {
            char *piece = cut < length ? strndup(names[i][0], cut) : strdup(names[i][0] + cut - length);
            struct buffer name = {0};
            struct name_part types[2];
            kernel_name_add_short(&name, piece, 20);
            assert_in_range(name.size, 0, strlen(piece) + strlen("::lambda"));
            assert_true(!kernel_name_types(piece, types, 2) || types[1].text + types[1].bytes < piece + strlen(piece));
            buffer_free(&name);
            free(piece);
        }
    }
}

static void a_file_that_is_named_by_a_hash_gives_way_to_its_kernel(void **state) {
    (void)state;
    assert_string_equal(source_file_name("/tmp/t/0123456789abcdef0123456789abcdef01234567.cubin.cu", "square"),
                        "square");
    assert_string_equal(source_file_name("src/face.cu", "square"), "face.cu");
}

static uint32_t add_text(struct scene *scene, const char *text) {
    return scene_heap(scene, text, strlen(text) + 1);
}

/* Each frame is a function, a file and a binary. One with no binary is Python's. */
static void view_stack(struct scene *scene, struct stack_view *view, const char *const frames[][3], uint32_t count,
                       const char *kernel) {
    uint32_t words[16] = {count};
    for (uint32_t i = 0; i < count; ++i) {
        const struct ring_frame frame = {add_text(scene, frames[i][0]), add_text(scene, frames[i][1]),
                                         frames[i][1][0] != '\0',       frames[i][2][0] == '\0',
                                         add_text(scene, frames[i][2]), 0};
        words[1 + i] = scene_heap(scene, &frame, sizeof frame);
    }
    stack_view_read(view, scene->gpu, scene_heap(scene, words, sizeof words), kernel);
}

static void the_runtime_and_the_kernels_stub_are_hidden_but_not_a_wrapper_of_the_same_name(void **state) {
    static const char *const frames[][3] = {{"libcudart_static_4d8b33a1", "", "/app"},
                                            {"__cudaGetKernel", "", "/app"},
                                            {"__device_stub__Z4cropPf(float*)", "/tmp/x.cudafe1.stub.c", "/app"},
                                            {"crop(float*)", "/src/crop.cu", "/app"},
                                            {"crop(Image&)", "/src/crop.cu", "/app"},
                                            {"", "", "/lib/libc.so.6"}};
    struct stack_view view;
    view_stack(*state, &view, frames, 6, "crop(float*)");
    assert_int_equal(view.count, 1);
    view_stack(*state, &view, frames + 4, 2, "crop(float*)");
    assert_int_equal(view.count, 1);
    assert_string_equal(view.frames->function, "crop(Image&)");
}

static void pytorch_is_hidden_but_gives_the_module(void **state) {
    static const char *const frames[][3] = {
        {"at::native::index_select_cuda", "", "/v/site-packages/torch/lib/libtorch_cuda.so"},
        {"Embedding.forward", "/v/lib/python3.12/site-packages/torch/nn/modules/sparse.py", ""},
        {"launcher", "<string>", ""},
        {"call", "/cache/s2/cs2l6zr5u6ytjfppvgsc7tur4mfh464woxxhgl7nzttkf.py", ""},
        {"Block.forward", "/src/model.py", ""},
        {"Thread.run", "/usr/lib/python3.12/threading.py", ""}};
    struct stack_view view;
    view_stack(*state, &view, frames, 6, "");
    assert_int_equal(view.count, 1);
    assert_string_equal(view.frames->function, "Block.forward");
    assert_string_equal(view.module, "Embedding.forward");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_name_keeps_its_telling_part),
        cmocka_unit_test(in_less_room_a_lambda_leaves_only_its_function),
        cmocka_unit_test(no_piece_of_a_name_grows_or_gives_types_outside_itself),
        cmocka_unit_test(a_file_that_is_named_by_a_hash_gives_way_to_its_kernel),
        SCENE_TEST(the_runtime_and_the_kernels_stub_are_hidden_but_not_a_wrapper_of_the_same_name),
        SCENE_TEST(pytorch_is_hidden_but_gives_the_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
