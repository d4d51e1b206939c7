// The driver, its devices and their memory.

#include "runtime/cuda/driver.h"

#include <sys/wait.h>
#include <unistd.h>

#include <set>
#include <type_traits>

#include "runtime/gpu/mirror.h"
#include "tests/runtime/cuda/gpu_test.h"

namespace stencild::runtime::cuda {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FieldsAre;

constexpr bool Same(int64_t ours, int64_t theirs) { return ours == theirs; }
static_assert(sizeof(Result) == sizeof(CUresult));
static_assert(Same(kSuccess, CUDA_SUCCESS));
static_assert(Same(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY));
static_assert(Same(kNotInitialized, CUDA_ERROR_NOT_INITIALIZED));
static_assert(Same(kDeinitialized, CUDA_ERROR_DEINITIALIZED));
static_assert(Same(kStubLibrary, CUDA_ERROR_STUB_LIBRARY));
static_assert(Same(kDeviceUnavailable, CUDA_ERROR_DEVICE_UNAVAILABLE));
static_assert(Same(kNoDevice, CUDA_ERROR_NO_DEVICE));
static_assert(Same(kInvalidContext, CUDA_ERROR_INVALID_CONTEXT));
static_assert(Same(kNoBinaryForGpu, CUDA_ERROR_NO_BINARY_FOR_GPU));
static_assert(Same(kJitCompilerNotFound, CUDA_ERROR_JIT_COMPILER_NOT_FOUND));
static_assert(Same(kUnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION));
static_assert(Same(kJitCompilationDisabled, CUDA_ERROR_JIT_COMPILATION_DISABLED));
static_assert(Same(kInvalidHandle, CUDA_ERROR_INVALID_HANDLE));
static_assert(Same(kNotReady, CUDA_ERROR_NOT_READY));
static_assert(Same(kLaunchOutOfResources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES));
static_assert(Same(kComputeCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
static_assert(Same(kComputeCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
static_assert(Same(kPointerMemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE));
static_assert(Same(kPointerIsManaged, CU_POINTER_ATTRIBUTE_IS_MANAGED));
static_assert(Same(kPointerDeviceOrdinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL));
static_assert(Same(kMemoryTypeDevice, CU_MEMORYTYPE_DEVICE));
static_assert(Same(kEventDisableTiming, CU_EVENT_DISABLE_TIMING));
static_assert(Same(kNotCapturing, CU_STREAM_CAPTURE_STATUS_NONE));
static_assert(Same(kCaptureThisThread, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
static_assert(Same(kStreamNonBlocking, CU_STREAM_NON_BLOCKING));
static_assert(Same(kLaunchBufferPointer, CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT));
static_assert(Same(kLaunchBufferSize, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT));
static_assert(Same(0, CU_LAUNCH_PARAM_END_AS_INT));

// Whether `Ours` is how driver.h spells the type `Theirs` of cuda.h.
template <typename Ours, typename Theirs>
constexpr bool Spells() {
  if constexpr (std::is_same_v<Ours, Theirs>) {
    return true;
  } else if constexpr (std::is_same_v<Theirs, CUstream>) {
    return std::is_same_v<Ours, uintptr_t>;
  } else if constexpr (std::is_same_v<Theirs, CUdeviceptr>) {
    return std::is_convertible_v<void*, Ours> && sizeof(Ours) == sizeof(Theirs);
  } else if constexpr (std::is_enum_v<Theirs>) {
    return std::is_same_v<Ours, int> && sizeof(Ours) == sizeof(Theirs);
  } else if constexpr (std::is_class_v<std::remove_pointer_t<Theirs>>) {
    return std::is_same_v<Ours, void*>;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return Spells<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  }
  return false;
}

template <typename... Ours, typename... Theirs>
constexpr bool Agree(const EntryPoint<Ours...>* /*ours*/, CUresult (* /*theirs*/)(Theirs...)) {
  return (Spells<Ours, Theirs>() && ...);
}

using CudaDriver = GpuTest;
using CudaDevice = GpuTest;
using CudaMirror = GpuTest;
using CudaMachine = StandInTest;

TEST_F(CudaDriver, IsDeclaredAsInNvidiasHeader) {
  const Driver& driver = *Unwrap(LoadDriver());
  std::set<std::string> compared;
#define COMPARE(member, function)                                      \
  static_assert(Agree(static_cast<decltype(Driver::member)*>(nullptr), \
                      static_cast<decltype(&(function))>(nullptr)));   \
  EXPECT_STREQ(driver.member.symbol(), STENCILD_SYMBOL_OF(function));  \
  compared.insert(#member)
  COMPARE(get_version, cuDriverGetVersion);
  COMPARE(init, cuInit);
  COMPARE(count_devices, cuDeviceGetCount);
  COMPARE(get_device, cuDeviceGet);
  COMPARE(get_device_name, cuDeviceGetName);
  COMPARE(get_device_attribute, cuDeviceGetAttribute);
  COMPARE(get_device_memory, cuDeviceTotalMem);
  COMPARE(retain_primary_context, cuDevicePrimaryCtxRetain);
  COMPARE(push_context, cuCtxPushCurrent);
  COMPARE(pop_context, cuCtxPopCurrent);
  COMPARE(get_context, cuCtxGetCurrent);
  COMPARE(get_context_device, cuCtxGetDevice);
  COMPARE(synchronize_context, cuCtxSynchronize);
  COMPARE(get_free_memory, cuMemGetInfo);
  COMPARE(allocate, cuMemAlloc);
  COMPARE(free, cuMemFree);
  COMPARE(describe_pointer, cuPointerGetAttributes);
  COMPARE(upload, cuMemcpyHtoDAsync);
  COMPARE(download, cuMemcpyDtoHAsync);
  COMPARE(copy, cuMemcpyDtoDAsync);
  COMPARE(fill, cuMemsetD8Async);
  COMPARE(synchronize_stream, cuStreamSynchronize);
  COMPARE(get_capture_status, cuStreamIsCapturing);
  COMPARE(await_event, cuStreamWaitEvent);
  COMPARE(create_event, cuEventCreate);
  COMPARE(record_event, cuEventRecord);
  COMPARE(query_event, cuEventQuery);
  COMPARE(synchronize_event, cuEventSynchronize);
  COMPARE(destroy_event, cuEventDestroy);
  COMPARE(create_stream, cuStreamCreate);
  COMPARE(destroy_stream, cuStreamDestroy);
  COMPARE(begin_capture, cuStreamBeginCapture);
  COMPARE(end_capture, cuStreamEndCapture);
  COMPARE(instantiate_graph, cuGraphInstantiateWithFlags);
  COMPARE(launch_graph, cuGraphLaunch);
  COMPARE(destroy_graph, cuGraphDestroy);
  COMPARE(destroy_instance, cuGraphExecDestroy);
  COMPARE(load_module, cuModuleLoadData);
  COMPARE(unload_module, cuModuleUnload);
  COMPARE(get_function, cuModuleGetFunction);
  COMPARE(launch, cuLaunchKernel);
#undef COMPARE
  EXPECT_EQ(compared.size(), (sizeof(Driver) - sizeof(Library)) / sizeof(EntryPoint<>));
}

void ExpectNoDevices(const std::map<std::string, std::string>& variables, const std::string& why) {
  InNewProcess(variables, [&] {
    EXPECT_THAT(ListDevices(), IsUnusable(why));
    EXPECT_THAT(Device::Get(0), IsUnusable(why));
    EXPECT_THAT(DeviceHolding(&why), IsUnusable(why));
  });
}

TEST_F(CudaDriver, SaysWhatIsMissing) {
  ExpectNoDevices({{"STENCILD_CUDA_DRIVER", "/missing/libcuda.so.1"}},
                  "there is no NVIDIA driver: /missing/libcuda.so.1");
  ExpectNoDevices({{"STENCILD_CUDA_DRIVER", "libm.so.6"}}, "it lacks cuDriverGetVersion");
  ExpectNoDevices({{"CUDA_VISIBLE_DEVICES", ""}}, "no CUDA device in CUDA_VISIBLE_DEVICES=''");
}

TEST_F(CudaMachine, SaysWhyItsDriverDoesNotStart) {
  ExpectNoDevices({{"STAND_IN_DEVICES", "0"}}, "there is no CUDA device");
  ExpectNoDevices({{"STAND_IN_DRIVER_VERSION", "11080"}}, "too old: it runs CUDA 11.8");
  ExpectNoDevices({{"STAND_IN_FAIL", "cuInit:803"}},
                  "does not start: cuInit failed with error 803");
  ExpectNoDevices({{"STAND_IN_FAIL", "cuDriverGetVersion:999"}}, "CUDA_ERROR_UNKNOWN");
  ExpectNoDevices({{"STAND_IN_FAIL", "cuDriverGetVersion:34"}}, "is the toolkit's stub");
}

TEST_F(CudaMachine, ListsTheVisibleDevicesWithoutMakingAContext) {
  InNewProcess(
      {{"STAND_IN_DEVICES", "3"},
       {"STAND_IN_ARCHITECTURE", "75,86,120"},
       {"STAND_IN_MEMORY_BYTES", "4096"},
       {"CUDA_VISIBLE_DEVICES", "2,1"}},
      [] {
        EXPECT_THAT(Unwrap(ListDevices()), ElementsAre(FieldsAre(0, "Stand-in sm_120", 120, 4096),
                                                       FieldsAre(1, "Stand-in sm_86", 86, 4096)));
        EXPECT_EQ(Unwrap(CurrentDevice()).ordinal, 0);
        EXPECT_EQ(Count("cuDevicePrimaryCtxRetain"), 0);
        EXPECT_THAT(Device::Get(2),
                    IsError(absl::StatusCode::kInvalidArgument, "no CUDA device 2; the last is 1"));
      });
}

CUcontext CurrentContext() {
  CUcontext context = nullptr;
  EXPECT_CUDA(cuCtxGetCurrent, &context);
  return context;
}

TEST_F(CudaMachine, FollowsAndKeepsTheCallersContext) {
  InNewProcess({{"STAND_IN_DEVICES", "2"}}, [] {
    const OnDevice first({1}, Gpu(0));
    CUcontext context = nullptr;
    EXPECT_CUDA(cuDevicePrimaryCtxRetain, &context, 1);
    EXPECT_CUDA(cuCtxSetCurrent, context);
    EXPECT_EQ(Unwrap(CurrentDevice()).ordinal, 1);
    EXPECT_THAT(first.Read(), ElementsAre(1));
    EXPECT_EQ(Unwrap(DeviceHolding(first.data())), 0);
    EXPECT_EQ(Unwrap(DeviceHolding(OnDevice({2}, Gpu(1)).data())), 1);
    EXPECT_EQ(CurrentContext(), context);
  });
}

TEST_F(CudaDevice, RefusesTooMuchMemoryAndGoesOn) {
  const int64_t bytes = 2 * Gpu().info().memory_bytes;
  EXPECT_THAT(Gpu().Allocate(bytes),
              AllOf(IsError(absl::StatusCode::kResourceExhausted, std::to_string(bytes) + " bytes"),
                    IsError(absl::StatusCode::kResourceExhausted, "CUDA_ERROR_OUT_OF_MEMORY")));
  EXPECT_THAT(OnDevice({1, 2}).Read(), ElementsAre(1, 2));
  EXPECT_LE(Unwrap(Gpu().FreeBytes()), Gpu().info().memory_bytes);
  EXPECT_EQ(CurrentContext(), nullptr);
}

TEST_F(CudaDevice, TellsItsMemoryFromTheHosts) {
  const OnDevice values({1, 2});
  const double host = 0;
  EXPECT_EQ(Unwrap(DeviceHolding(values.data() + 1)), 0);
  EXPECT_EQ(Unwrap(DeviceHolding(&host)), std::nullopt);
  EXPECT_OK(Gpu().Call([](const Driver& driver) {
    CUdeviceptr address = 0;
    EXPECT_CUDA(cuMemAllocManaged, &address, 8, CU_MEM_ATTACH_GLOBAL);
    void* managed = reinterpret_cast<void*>(address);
    EXPECT_EQ(Unwrap(DeviceHolding(managed)), 0);
    return driver.free(managed);
  }));
}

TEST_F(CudaDevice, MakesOneStreamWaitForAnother) {
  const OnDevice from({1, 2, 3});
  const OnDevice to({7, 7, 7});
  const OwnStream producer;
  const OwnStream consumer;
  ASSERT_OK(Gpu().Zero(from.data(), sizeof(double), producer));
  ASSERT_OK(Gpu().Await(consumer, producer));
  ASSERT_OK(Gpu().Copy(to.data(), from.data(), 2 * sizeof(double), consumer));
  EXPECT_THAT(to.Read(consumer), ElementsAre(0, 2, 7));
}

TEST_F(CudaDevice, IsRefusedInAForkedChild) {
  const OnDevice values({1});
  const Device& device = Gpu();
  const pid_t child = fork();
  if (child == 0) _exit(testing::Value(device.Synchronize(), IsUnusable("forked child")) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(values.Read(), ElementsAre(1));
}

TEST_F(CudaDevice, MayHaveMemoryLeftAtExit) {
  InNewProcess({}, [] {
    // It is made before the driver starts, and so is destroyed after that has shut down.
    static DeviceMemory memory;
    memory = Unwrap(Gpu().Allocate(8));
    EXPECT_NE(memory, nullptr);
  });
}

double* Data(const Argument& argument) {
  return static_cast<double*>(std::get<Array>(argument).data);
}

TEST_F(CudaMirror, KeepsOverlapsAndWritesBackOnlyWhatIsWritable) {
  Doubles shared = {0, 1, 2, 3, 4, 5};
  const Doubles constant = {9};
  const OnDevice resident({8});
  const Array backwards = {.data = &shared[4], .axes = {{.size = 3, .stride = -2}}};
  Array middle = DenseArray(static_cast<const double*>(&shared[1]), {{.size = 5}});
  middle.contents_id = 7;

  const auto run = [&](absl::Span<const Argument> copies) {
    EXPECT_EQ(Data(copies[0]) - Data(copies[1]), 3);
    EXPECT_EQ(std::get<Array>(copies[1]).contents_id, 0);
    EXPECT_EQ(Data(copies[3]), resident.data());
    EXPECT_OK(Gpu().Copy(Data(copies[0]), Data(copies[2]), sizeof(double)));
    EXPECT_OK(Gpu().Zero(Data(copies[1]), 3 * sizeof(double)));
    EXPECT_OK(Gpu().Zero(Data(copies[2]), sizeof(double)));
    return absl::AbortedError("the run failed");
  };
  EXPECT_THAT(WithDeviceCopies(Gpu(),
                               {backwards, middle, DenseArray(constant.data(), {}),
                                DenseArray(resident.data(), {}), 1.5, Array{.axes = {{}}}},
                               run),
              IsError(absl::StatusCode::kAborted, "the run failed"));
  EXPECT_THAT(shared, ElementsAre(0, 1, 0, 3, 9, 5));
  EXPECT_THAT(constant, ElementsAre(9));
}

}  // namespace
}  // namespace stencild::runtime::cuda
