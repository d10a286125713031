# Built by `stuntrig build`. The package.json here makes cmake-js pass Node-API's headers from npm
# in CMAKE_JS_INC, where otherwise it would download Node's.
cmake_minimum_required(VERSION 3.16)
project(stuntrig LANGUAGES CXX)

if(NOT CMAKE_JS_INC)
  message(FATAL_ERROR "CMAKE_JS_INC is not set. Build with `npx stuntrig build`.")
endif()

add_library(stuntrig MODULE
  common/addon.cpp
  transfer/agent.cpp
  transfer/binding.cpp
  transfer/fabric.cpp
  transfer/fabric_requests.cpp
  transfer/nixl.cpp
  transfer/wire.cpp
)
set_target_properties(stuntrig PROPERTIES PREFIX "" SUFFIX ".node" CXX_VISIBILITY_PRESET hidden)
target_compile_features(stuntrig PRIVATE cxx_std_17)
target_compile_options(stuntrig PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)
target_compile_definitions(stuntrig PRIVATE NAPI_VERSION=8 NODE_ADDON_API_CPP_EXCEPTIONS_ALL
                                            NAPI_CPP_EXCEPTIONS)
target_include_directories(stuntrig PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(stuntrig SYSTEM PRIVATE ${CMAKE_JS_INC})
target_link_libraries(stuntrig PRIVATE ${CMAKE_DL_LIBS})
