target_sources(stuntrig PRIVATE agent.cpp binding.cpp fabric.cpp fabric_requests.cpp nixl.cpp wire.cpp)
