/* A stand-in for the part of the CUDA runtime that gpu_backend/ uses. See docs/testing.md. */
#ifndef EMULATION_CUDA_RUNTIME_H
#define EMULATION_CUDA_RUNTIME_H

#include <type_traits>
#include <utility>

#include "cuda_language.h"

enum cudaError_t {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorInsufficientDriver = 35,
  cudaErrorNoDevice = 100,
  cudaErrorInvalidDevice = 101,
  cudaErrorInvalidResourceHandle = 400,
  cudaErrorIllegalState = 401,
  cudaErrorHostMemoryAlreadyRegistered = 712,
  cudaErrorHostMemoryNotRegistered = 713,
  cudaErrorLaunchFailure = 719,
  cudaErrorNotSupported = 801,
  cudaErrorStreamCaptureUnsupported = 900,
  cudaErrorStreamCaptureInvalidated = 901
};

enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum cudaStreamCaptureMode {
  cudaStreamCaptureModeGlobal,
  cudaStreamCaptureModeThreadLocal,
  cudaStreamCaptureModeRelaxed
};
enum cudaStreamCaptureStatus {
  cudaStreamCaptureStatusNone,
  cudaStreamCaptureStatusActive,
  cudaStreamCaptureStatusInvalidated
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };
constexpr unsigned cudaStreamNonBlocking = 1, cudaHostRegisterDefault = 0, cudaHostRegisterPortable = 1;
constexpr unsigned cudaEventBlockingSync = 1, cudaEventDisableTiming = 2, cudaEventWaitDefault = 0;
enum cudaDeviceAttr {
  cudaDevAttrMemoryClockRate = 36,
  cudaDevAttrGlobalMemoryBusWidth = 37,
  cudaDevAttrSingleToDoublePrecisionPerfRatio = 87,
  cudaDevAttrMemoryPoolsSupported = 115
};
enum cudaMemAllocationType { cudaMemAllocationTypePinned = 1 };
enum cudaMemLocationType { cudaMemLocationTypeDevice = 1 };
enum cudaMemPoolAttr {
  cudaMemPoolAttrReleaseThreshold = 4,
  cudaMemPoolAttrReservedMemCurrent = 5,
  cudaMemPoolAttrUsedMemCurrent = 7
};

using cudaStream_t = struct EmulatedStream *;
using cudaEvent_t = struct EmulatedEvent *;
using cudaMemPool_t = struct EmulatedPool *;
using cudaGraph_t = struct EmulatedGraph *;
using cudaGraphExec_t = struct EmulatedExecutable *;

struct cudaUUID_t {
  char bytes[16];
};

struct cudaDeviceProp {
  char       name[256];
  cudaUUID_t uuid;
  size_t     totalGlobalMem;
  int        major, minor, multiProcessorCount;
};

struct cudaMemLocation {
  cudaMemLocationType type;
  int                 id;
};

struct cudaMemPoolProps {
  cudaMemAllocationType allocType;
  cudaMemLocation       location;
};

struct cudaLaunchConfig_t {
  dim3                        gridDim, blockDim;
  size_t                      dynamicSmemBytes;
  cudaStream_t                stream;
  struct cudaLaunchAttribute *attrs;
  unsigned                    numAttrs;
};

const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDevice(int *device);
enum { cudaEnableDefault = 0 };
cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **function, unsigned version,
                                             unsigned long long flags, void *status);

cudaError_t cudaMalloc(void **memory, size_t bytes);
cudaError_t cudaFree(void *memory);
cudaError_t cudaMemGetInfo(size_t *free, size_t *total);
cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties);
cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value);
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value);
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t kept);
cudaError_t cudaMallocFromPoolAsync(void **memory, size_t bytes, cudaMemPool_t pool, cudaStream_t stream);
cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream);
cudaError_t cudaHostRegister(void *host, size_t bytes, unsigned flags);
cudaError_t cudaHostUnregister(void *host);
cudaError_t cudaMallocHost(void **host, size_t bytes);
cudaError_t cudaFreeHost(void *host);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned long long flags = 0);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);

/* CUDA has no way to tell a device's latency and its time to start, so the back end asks this. */
#define COFEM_DELAY_SCALE emulation::DelayScale()

namespace emulation
{
double DelayScale();

using Function = void (*)();

/* One thread's work is run(kernel, arguments). The arguments are plain bytes with zeros for padding. */
struct Call {
  void (*run)(Function kernel, const void *arguments);
  Function    kernel;
  const void *arguments;
  size_t      bytes;
};

cudaError_t Launch(const cudaLaunchConfig_t &config, const Call &call);
cudaError_t AllowSharedMemory(Function kernel, int bytes);

/* A tuple that may be copied as bytes. */
template <size_t index, typename T>
struct Argument {
  T value;
};
template <typename Indices, typename... Parameters>
struct Arguments;
template <size_t... index, typename... Parameters>
struct Arguments<std::index_sequence<index...>, Parameters...> : Argument<index, Parameters>... {
  /* Padding must not look like a pointer. GCC 12 clears it at a wrong place after a large array, so each value is
   * cleared by itself. */
  void Fill(Parameters &...values)
  {
#if __has_builtin(__builtin_clear_padding)
    (__builtin_clear_padding(&values), ...);
#endif
    __builtin_memset(static_cast<void *>(this), 0, sizeof *this);
    (__builtin_memcpy(static_cast<void *>(&static_cast<Argument<index, Parameters> *>(this)->value), &values,
                      sizeof values),
     ...);
  }

  static void Run(Function kernel, const void *bytes)
  {
    [[maybe_unused]] const Arguments *self = static_cast<const Arguments *>(bytes);
    reinterpret_cast<void (*)(Parameters...)>(kernel)(static_cast<const Argument<index, Parameters> *>(self)->value...);
  }
};

template <typename T>
struct Exactly {
  using Type = T;
};

template <typename... Parameters>
cudaError_t Launch(const cudaLaunchConfig_t &config, void (*kernel)(Parameters...),
                   typename Exactly<Parameters>::Type... values)
{
  Arguments<std::index_sequence_for<Parameters...>, Parameters...> arguments{{values}...};

  static_assert(std::is_trivially_copyable_v<decltype(arguments)> && sizeof arguments <= 32764);
  arguments.Fill(values...);
  return Launch(config, Call{arguments.Run, reinterpret_cast<Function>(kernel), &arguments, sizeof arguments});
}
} // namespace emulation

template <typename... Parameters, typename... Values>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...), Values &&...values)
{
  return emulation::Launch<Parameters...>(*config, kernel, std::forward<Values>(values)...);
}

template <typename Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *kernel, cudaFuncAttribute, int value)
{
  return emulation::AllowSharedMemory(reinterpret_cast<emulation::Function>(kernel), value);
}

template <typename T>
cudaError_t cudaMalloc(T **memory, size_t bytes)
{
  void             *untyped = nullptr;
  const cudaError_t error = cudaMalloc(&untyped, bytes);

  *memory = static_cast<T *>(untyped);
  return error;
}

#endif
