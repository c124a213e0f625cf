devlog_gpu_program(stops stops.cu LINK devlog::devlog)
