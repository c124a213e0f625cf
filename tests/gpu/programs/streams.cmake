devlog_gpu_program(streams streams.cu LINK devlog::devlog CUDA::cuda_driver)
