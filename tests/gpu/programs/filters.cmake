foreach(name filters filters_inline)
  devlog_gpu_program(${name} filters.cu LINK devlog::devlog)
endforeach()
target_compile_definitions(gpu_filters_inline PRIVATE DEVLOG_INLINE_WRITER)
