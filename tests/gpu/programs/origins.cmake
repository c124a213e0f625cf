# These link nothing of devlog's. The second has no code that any supported GPU after Turing can run.
foreach(name origins origins_turing)
  devlog_gpu_program(${name} origins.cu)
  target_compile_options(gpu_${name} PRIVATE -g -lineinfo)
endforeach()
set_target_properties(gpu_origins_turing PROPERTIES CUDA_ARCHITECTURES 75-real)
