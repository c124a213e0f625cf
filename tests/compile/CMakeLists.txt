# These tests run the compilers themselves, and need no GPU. COST makes CTest start them before the short tests.
add_executable(compile_with_nvrtc nvrtc.c)
devlog_strict(compile_with_nvrtc)
target_link_libraries(compile_with_nvrtc PRIVATE CUDA::nvrtc)

file(GLOB tests CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS tests)
  string(REGEX REPLACE ".*/test_(.*)\\.py$" "\\1" name ${file})
  add_test(NAME compile_${name} COMMAND Python3::Interpreter -B -m unittest -v test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(compile_${name} PROPERTIES LABELS compile TIMEOUT 600 COST 30
    ENVIRONMENT "DEVLOG_BUILD=${PROJECT_BINARY_DIR};CUDACXX=${CMAKE_CUDA_COMPILER}")
endforeach()
