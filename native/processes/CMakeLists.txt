target_sources(stuntrig PRIVATE binding.cpp link.cpp)

# Pid 1 of the real side's namespace. A threaded Node cannot unshare a user namespace itself.
add_executable(stuntrig-processes main.cpp table.cpp table_signals.cpp)
target_link_libraries(stuntrig-processes PRIVATE stuntrig-sandbox)
