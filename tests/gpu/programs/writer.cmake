devlog_gpu_program(writer writer.cu LINK devlog::devlog)
