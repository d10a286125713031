// The part of OpenCL 1.2 that the driver uses, so that building needs no OpenCL headers.
// test/native/fixtures/chip/check_opencl.cpp compares it with the real ones.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/shared_library.h"

struct _cl_platform_id;
struct _cl_device_id;
struct _cl_context;
struct _cl_command_queue;
struct _cl_mem;
struct _cl_program;
struct _cl_kernel;
struct _cl_event;

namespace stuntrig::opencl {

using Int = std::int32_t;
using Uint = std::uint32_t;
using Bits = std::uint64_t;
using Size = std::size_t;
using Platform = _cl_platform_id*;
using Device = _cl_device_id*;
using Context = _cl_context*;
using Queue = _cl_command_queue*;
using Memory = _cl_mem*;
using Program = _cl_program*;
using Kernel = _cl_kernel*;
using Event = _cl_event*;

constexpr Int kSuccess = 0, kAllocationFailure = -4, kOutOfResources = -5, kOutOfHostMemory = -6,
              kInvalidBufferSize = -61, kComplete = 0;
constexpr Bits kDeviceTypeGpu = 1 << 2, kDeviceTypeAccelerator = 1 << 3,
               kDeviceTypeAll = 0xFFFFFFFF, kMemReadWrite = 1;
constexpr Uint kTrue = 1, kDeviceGlobalMemSize = 0x101F, kDeviceName = 0x102B,
               kProgramBuildLog = 0x1183, kKernelNumArgs = 0x1191,
               kKernelArgAddressQualifier = 0x1196, kKernelArgTypeName = 0x1198,
               kKernelArgAddressGlobal = 0x119B, kKernelArgAddressConstant = 0x119D,
               kKernelArgAddressPrivate = 0x119E, kEventExecutionStatus = 0x11D3;
// Of cl_khr_device_uuid, cl_khr_pci_bus_info and cl_amd_device_attribute_query.
constexpr Uint kDeviceUuid = 0x106A, kDevicePciBusInfo = 0x410F, kDeviceTopologyAmd = 0x4037;

struct PciBusInfo {
  Uint domain, bus, device, function;
};

struct TopologyAmd {
  Uint type;
  std::uint8_t unused[17], bus, device, function;
};

// Each as X(name, result, parameters).
#define STUNTRIG_OPENCL_FUNCTIONS(X)                                                             \
  X(clGetPlatformIDs, Int, (Uint, Platform*, Uint*))                                             \
  X(clGetDeviceIDs, Int, (Platform, Bits, Uint, Device*, Uint*))                                 \
  X(clGetDeviceInfo, Int, (Device, Uint, Size, void*, Size*))                                    \
  X(clCreateContext, Context,                                                                    \
    (const std::intptr_t*, Uint, const Device*, void (*)(const char*, const void*, Size, void*), \
     void*, Int*))                                                                               \
  X(clReleaseContext, Int, (Context))                                                            \
  X(clCreateCommandQueue, Queue, (Context, Device, Bits, Int*))                                  \
  X(clReleaseCommandQueue, Int, (Queue))                                                         \
  X(clFlush, Int, (Queue))                                                                       \
  X(clCreateBuffer, Memory, (Context, Bits, Size, void*, Int*))                                  \
  X(clReleaseMemObject, Int, (Memory))                                                           \
  X(clEnqueueFillBuffer, Int,                                                                    \
    (Queue, Memory, const void*, Size, Size, Size, Uint, const Event*, Event*))                  \
  X(clEnqueueWriteBuffer, Int,                                                                   \
    (Queue, Memory, Uint, Size, Size, const void*, Uint, const Event*, Event*))                  \
  X(clEnqueueReadBuffer, Int,                                                                    \
    (Queue, Memory, Uint, Size, Size, void*, Uint, const Event*, Event*))                        \
  X(clCreateProgramWithSource, Program, (Context, Uint, const char**, const Size*, Int*))        \
  X(clBuildProgram, Int,                                                                         \
    (Program, Uint, const Device*, const char*, void (*)(Program, void*), void*))                \
  X(clGetProgramBuildInfo, Int, (Program, Device, Uint, Size, void*, Size*))                     \
  X(clReleaseProgram, Int, (Program))                                                            \
  X(clCreateKernel, Kernel, (Program, const char*, Int*))                                        \
  X(clGetKernelInfo, Int, (Kernel, Uint, Size, void*, Size*))                                    \
  X(clGetKernelArgInfo, Int, (Kernel, Uint, Uint, Size, void*, Size*))                           \
  X(clSetKernelArg, Int, (Kernel, Uint, Size, const void*))                                      \
  X(clReleaseKernel, Int, (Kernel))                                                              \
  X(clEnqueueNDRangeKernel, Int,                                                                 \
    (Queue, Kernel, Uint, const Size*, const Size*, const Size*, Uint, const Event*, Event*))    \
  X(clGetEventInfo, Int, (Event, Uint, Size, void*, Size*))                                      \
  X(clWaitForEvents, Int, (Uint, const Event*))                                                  \
  X(clReleaseEvent, Int, (Event))

// Making one loads the library, and throws if that fails.
struct Api {
  SharedLibrary library{"libOpenCL.so.1"};
#define STUNTRIG_MEMBER(name, Result, parameters) Result(*name) parameters = library.symbol(#name);
  STUNTRIG_OPENCL_FUNCTIONS(STUNTRIG_MEMBER)
#undef STUNTRIG_MEMBER
};

}  // namespace stuntrig::opencl
