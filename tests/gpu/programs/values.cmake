# On sm_90a every writer is inline.
devlog_gpu_program(values values.cu LINK devlog::devlog)
devlog_gpu_program(values_90a values.cu LINK devlog::devlog)
set_target_properties(gpu_values_90a PROPERTIES CUDA_ARCHITECTURES 90a-real)
