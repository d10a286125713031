find_package(Threads REQUIRED)

# Containment and decoys, for any executable that wants to be pid 1 of a sandbox.
add_library(stuntrig-sandbox STATIC containment.cpp decoy.cpp decoy_wire.cpp decoys.cpp mounts.cpp
                                    proof.cpp remedy.cpp system.cpp)
add_dependencies(stuntrig-sandbox stuntrig-decoy)

add_executable(stuntrig-decoy decoy_main.cpp decoy_wire.cpp)
target_compile_options(stuntrig-decoy PRIVATE -fno-exceptions)
target_link_options(stuntrig-decoy PRIVATE LINKER:--as-needed)
target_link_libraries(stuntrig-decoy PRIVATE Threads::Threads)
