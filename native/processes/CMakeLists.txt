target_sources(stuntrig PRIVATE binding.cpp link.cpp)
