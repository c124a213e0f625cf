devlog_gpu_program(waits waits.cu LINK devlog::devlog)
