# The compiled parts of the Python package, and the package's layout in a wheel and in the build tree.
set(private_dir ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/devlog)

# Compiles a file of this folder with nvcc. The arguments after the two names are nvcc's.
function(devlog_python_device_code source output)
  add_custom_command(OUTPUT ${private_dir}/${output}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} ${ARGN} -Wno-deprecated-gpu-targets -ccbin ${CMAKE_CXX_COMPILER}
            -allow-unsupported-compiler -std=c++17 -I${PROJECT_SOURCE_DIR} -MD -MF ${output}.d
            -o ${private_dir}/${output} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    DEPENDS ${source} DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/${output}.d)
endfunction()
file(MAKE_DIRECTORY ${private_dir})
devlog_python_device_code(triton_writer.cu triton_writer.ptx -ptx -rdc=true -arch=compute_80)
# The PTX serves the GPUs that have no machine code here. The driver compiles it on first use.
devlog_python_device_code(nan_check.cu nan_check.fatbin -fatbin -gencode arch=compute_75,code=compute_75
  -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90)
set(device_code ${private_dir}/triton_writer.ptx ${private_dir}/nan_check.fatbin)
add_custom_target(devlog_python_device_code ALL DEPENDS ${device_code})

# The package's reader of rings and archives.
devlog_find_sources(python)
add_library(devlog_python MODULE ${python_sources} ../cli/process_list.c)
set_target_properties(devlog_python PROPERTIES OUTPUT_NAME devlog-reader LIBRARY_OUTPUT_DIRECTORY ${private_dir})
target_link_libraries(devlog_python PRIVATE devlog_core)
target_link_options(devlog_python PRIVATE LINKER:--no-undefined)
devlog_strict(devlog_python)

# With PYTHONPATH set to the build's python/ folder, `import devlog` uses the sources and this build.
set(package ${PROJECT_BINARY_DIR}/python/devlog)
file(MAKE_DIRECTORY ${package}/include)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/devlog devlog/*)
list(REMOVE_ITEM modules __pycache__)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/devlog/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${package}/lib SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/devlog ${package}/include/devlog SYMBOLIC)

# The wheel holds an installed tree inside the package. A wheel can't hold a symbolic link, so the library goes by its
# soname, and libdevlog.so is a linker script.
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
file(GENERATE OUTPUT libdevlog.so CONTENT "INPUT(libdevlog.so.1)\n")
install(TARGETS devlog_cli DESTINATION devlog/bin ${in_wheel})
install(TARGETS devlog_preload devlog_python DESTINATION devlog/lib/devlog ${in_wheel})
install(PROGRAMS $<TARGET_FILE:devlog> DESTINATION devlog/lib RENAME libdevlog.so.1 ${in_wheel})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libdevlog.so DESTINATION devlog/lib ${in_wheel})
install(FILES ${device_code} DESTINATION devlog/lib/devlog ${in_wheel})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/devlog DESTINATION devlog/include ${in_wheel})
