find_package(Threads REQUIRED)

add_library(chip_worker STATIC driver.cpp worker.cpp)
target_link_libraries(chip_worker PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

target_sources(stuntrig PRIVATE binding.cpp child_process.cpp chip_thread.cpp)
target_link_libraries(stuntrig PRIVATE chip_worker)

add_executable(stuntrig-chip child_main.cpp)
target_link_libraries(stuntrig-chip PRIVATE chip_worker)

# The built-in drivers are loaded just as a vendor's is.
foreach(source host.c opencl.cpp cuda.cpp)
  get_filename_component(driver ${source} NAME_WE)
  add_library(stuntrig-${driver} MODULE drivers/${source})
  target_include_directories(stuntrig-${driver} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(stuntrig-${driver} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
