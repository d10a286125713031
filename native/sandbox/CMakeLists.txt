find_package(Threads REQUIRED)

# Containment and decoys, for any executable that wants to be pid 1 of a sandbox.
add_library(stuntrig-sandbox STATIC containment.cpp covers.cpp decoy.cpp decoy_wire.cpp decoys.cpp
                                    mounts.cpp proof.cpp remedy.cpp required_calls.cpp system.cpp)
set_target_properties(stuntrig-sandbox PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(stuntrig-sandbox stuntrig-decoy)

add_executable(stuntrig-decoy decoy_main.cpp decoy_wire.cpp)
target_compile_options(stuntrig-decoy PRIVATE -fno-exceptions)
target_link_options(stuntrig-decoy PRIVATE LINKER:--as-needed)
target_link_libraries(stuntrig-decoy PRIVATE Threads::Threads)

# The sweep's supervisor changes a stopped thread's registers, which it knows for these two only.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  file(GLOB sweep_sources CONFIGURE_DEPENDS sweep/*.cpp)
  add_executable(stuntrig-sweep ${sweep_sources})
  # One translation unit compiles several times faster than one per file.
  set_target_properties(stuntrig-sweep PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(stuntrig-sweep PRIVATE stuntrig-sandbox ${CMAKE_DL_LIBS})
endif()
