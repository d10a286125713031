target_sources(stuntrig PRIVATE agent.cpp agent_queries.cpp binding.cpp environment.cpp fabric.cpp
                                fabric_memory.cpp fabric_requests.cpp nixl.cpp vram.cpp wire.cpp)
