target_sources(stuntrig PRIVATE agent.cpp binding.cpp fabric.cpp fabric_requests.cpp nixl.cpp
                                vram.cpp wire.cpp)
