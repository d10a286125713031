# Built by `stuntrig build`. The package.json here makes cmake-js pass Node-API's headers from npm
# in CMAKE_JS_INC, where otherwise it would download Node's.
cmake_minimum_required(VERSION 3.16)
project(stuntrig LANGUAGES C CXX)

if(NOT CMAKE_JS_INC)
  message(FATAL_ERROR "CMAKE_JS_INC is not set. Build with `npx stuntrig build`.")
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Helper executables and driver libraries go beside the addon, where `locateBuilt` looks.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

# A compiler from outside the distribution, such as conda's, has a C++ library of its own. Node has
# loaded the distribution's older one before it opens the addon, and decoys start with no
# LD_LIBRARY_PATH. So that compiler's library is linked in, and hidden from Node and from NIXL.
find_file(static_cxx_library libstdc++.a PATHS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH)
if(static_cxx_library AND NOT static_cxx_library MATCHES "^(/usr)?/lib")
  string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " -static-libstdc++")
  add_link_options(LINKER:--exclude-libs,ALL LINKER:-Bsymbolic)
endif()

add_library(stuntrig MODULE common/addon.cpp)
set_target_properties(stuntrig PROPERTIES PREFIX "" SUFFIX ".node")
target_compile_definitions(stuntrig PRIVATE NAPI_VERSION=8 NODE_ADDON_API_CPP_EXCEPTIONS_ALL
                                            NAPI_CPP_EXCEPTIONS)
target_include_directories(stuntrig SYSTEM PRIVATE ${CMAKE_JS_INC})
target_link_libraries(stuntrig PRIVATE ${CMAKE_DL_LIBS})

# Each folder adds its sources to the addon, and any targets of its own.
file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
