// The part of CUDA's driver API that stuntrig uses, so that building needs no CUDA toolkit. The
// names are the library's versioned symbols, to which cuda.h maps the plain ones.
// test/native/fixtures/chip/check_cuda.cpp compares it with cuda.h.
#pragma once

#include <cstddef>

#include "common/shared_library.h"

struct CUctx_st;
struct CUmod_st;
struct CUfunc_st;
struct CUstream_st;
struct CUuuid_st;

namespace stuntrig::cuda {

#ifdef CUDA_VERSION
// The check includes cuda.h first. Its enums are passed as the integers below are.
using Result = CUresult;
using JitOption = CUjit_option;
using FunctionAttribute = CUfunction_attribute;
#else
using Result = unsigned;
using JitOption = unsigned;
using FunctionAttribute = unsigned;
#endif
using Device = int;
using Address = unsigned long long;
using Size = std::size_t;
using Context = CUctx_st*;
using Module = CUmod_st*;
using Function = CUfunc_st*;
using Stream = CUstream_st*;

constexpr Result kSuccess = Result(0), kOutOfMemory = Result(2), kNoDevice = Result(100),
                 kNotReady = Result(600);
constexpr JitOption kJitErrorLog = JitOption(5), kJitErrorLogBytes = JitOption(6);
constexpr FunctionAttribute kMaxThreadsPerBlock = FunctionAttribute(0);
constexpr unsigned kStreamNonBlocking = 1;
constexpr Size kParamEnd = 0, kParamBuffer = 1, kParamBufferSize = 2;

// Each as X(name, parameters). All return a Result.
#define STUNTRIG_CUDA_FUNCTIONS(X)                                                         \
  X(cuInit, (unsigned))                                                                    \
  X(cuGetErrorName, (Result, const char**))                                                \
  X(cuDeviceGetCount, (int*))                                                              \
  X(cuDeviceGet, (Device*, int))                                                           \
  X(cuDeviceGetName, (char*, int, Device))                                                 \
  X(cuDeviceTotalMem_v2, (Size*, Device))                                                  \
  X(cuDevicePrimaryCtxRetain, (Context*, Device))                                          \
  X(cuDevicePrimaryCtxRelease_v2, (Device))                                                \
  X(cuCtxCreate_v2, (Context*, unsigned, Device))                                          \
  X(cuCtxDestroy_v2, (Context))                                                            \
  X(cuCtxSetCurrent, (Context))                                                            \
  X(cuCtxSynchronize, ())                                                                  \
  X(cuMemGetInfo_v2, (Size*, Size*))                                                       \
  X(cuMemAlloc_v2, (Address*, Size))                                                       \
  X(cuMemFree_v2, (Address))                                                               \
  X(cuMemsetD8_v2, (Address, unsigned char, Size))                                         \
  X(cuMemcpyHtoD_v2, (Address, const void*, Size))                                         \
  X(cuMemcpyDtoH_v2, (void*, Address, Size))                                               \
  X(cuModuleLoadDataEx, (Module*, const void*, unsigned, JitOption*, void**))              \
  X(cuModuleGetFunction, (Function*, Module, const char*))                                 \
  X(cuModuleUnload, (Module))                                                              \
  X(cuFuncGetAttribute, (int*, FunctionAttribute, Function))                               \
  X(cuStreamCreate, (Stream*, unsigned))                                                   \
  X(cuStreamQuery, (Stream))                                                               \
  X(cuStreamSynchronize, (Stream))                                                         \
  X(cuLaunchKernel, (Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                     unsigned, Stream, void**, void**))

// These name a card. cuDeviceGetUuid_v2 came with CUDA 11.4, so each is null if it is missing.
#define STUNTRIG_CUDA_OPTIONAL_FUNCTIONS(X)   \
  X(cuDeviceGetUuid_v2, (CUuuid_st*, Device)) \
  X(cuDeviceGetPCIBusId, (char*, int, Device))

// Making one loads the library, and throws if that fails.
struct Api {
  SharedLibrary library{"libcuda.so.1"};
#define STUNTRIG_MEMBER(name, parameters) Result(*name) parameters = library.symbol(#name);
  STUNTRIG_CUDA_FUNCTIONS(STUNTRIG_MEMBER)
#undef STUNTRIG_MEMBER
#define STUNTRIG_MEMBER(name, parameters) Result(*name) parameters = library.optionalSymbol(#name);
  STUNTRIG_CUDA_OPTIONAL_FUNCTIONS(STUNTRIG_MEMBER)
#undef STUNTRIG_MEMBER
};

}  // namespace stuntrig::cuda
