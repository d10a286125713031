add_executable(stuntrig-nvml nvml.cpp nvml_main.cpp)
target_link_libraries(stuntrig-nvml PRIVATE ${CMAKE_DL_LIBS})
