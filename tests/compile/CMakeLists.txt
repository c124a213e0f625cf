# These tests run the compilers themselves, and need no GPU.
add_executable(compile_with_nvrtc nvrtc.c)
devlog_strict(compile_with_nvrtc)
target_link_libraries(compile_with_nvrtc PRIVATE CUDA::nvrtc)

foreach(name warnings misuse machine_code linking)
  add_test(NAME compile_${name} COMMAND Python3::Interpreter -B -m unittest -v test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(compile_${name} PROPERTIES LABELS compile TIMEOUT 600
    ENVIRONMENT "DEVLOG_BUILD=${PROJECT_BINARY_DIR};CUDACXX=${CMAKE_CUDA_COMPILER}")
endforeach()
