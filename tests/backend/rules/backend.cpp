/* What the CUDA back end does with faults and with the bus, which only the stand-in runtime can stage and count. */
#include <string>

#include "backend/backend.h"
#include "counters.h"
#include "cuda.h"
#include "device/ring.h"
#include "rule.hpp"

extern "C" BackendEntry          CofemBackendEntry;
extern "C" EmulatedCountersEntry CofemEmulatedCounters;

namespace
{
const Backend &backend = *CofemBackendEntry();

Device *Open(int index = 0)
{
  Device *device = nullptr;

  OK(backend.device->open(index, &device));
  return device;
}

double UsedBytes(Device *device)
{
  DeviceMemoryUse room;

  OK(backend.device->memory_use(device, &room));
  return room.used;
}

template <typename T>
T *OnDevice(Device *device, const std::vector<T> &host)
{
  void *memory;

  OK(backend.device->allocate(device, host.size() * sizeof(T), &memory) ||
     backend.device->upload(device, memory, host.data(), host.size() * sizeof(T)) || backend.device->wait(device));
  return static_cast<T *>(memory);
}

/* Rows of two blocks of ones, on the diagonal and right of it. The last column is a ghost. */
template <int size>
struct Bidiagonal {
  OperatorSizes sizes = {};
  MatrixPart    part = {};

  explicit Bidiagonal(Device *device, int32_t rows = 2)
  {
    std::vector<int32_t> start = {0}, column;

    for (int32_t i = 0; i < rows; i++) {
      column.insert(column.end(), {i, i + 1});
      start.push_back(2 * i + 2);
    }
    part.rows = {rows,
                 rows + 1,
                 2 * rows,
                 size,
                 size,
                 OnDevice(device, start),
                 OnDevice(device, column),
                 OnDevice(device, std::vector<double>(2 * rows * size * size, 1)),
                 nullptr,
                 nullptr};
    part.columns = {rows, 0, OnDevice(device, std::vector<int32_t>{rows})};
    sizes.rows = rows, sizes.ghosts = 1, sizes.items = 2 * rows, sizes.height = sizes.width = size;
  }

  const char *Create(Device *device, Operator **op) const
  {
    const int32_t      rows = part.rows.rows;
    const MatrixArrays arrays = {PRECISION_SINGLE, rows, rows + 1, rows, size, size, false, false, 1, &part};
    const MatrixPiece  piece = {0, part, 0, rows, 1};

    if (const char *error = backend.operators->create_matrix(device, &arrays, op)) return error;
    return backend.operators->fill_matrix(device, *op, &piece);
  }
};

/* Scalar linear tetrahedra, six to a step along a strip of nodes, so that the plan is large beside the values. */
template <ElementLaw law, int points>
struct StripOf {
  OperatorSizes       sizes = {};
  std::vector<double> table = std::vector<double>(12 * points, 1);
  ElementKind         kind = {4, points, true, table.data(), law, points > 1};
  ElementPart         part = {};

  explicit StripOf(Device *device, int32_t rows = 8)
  {
    const int32_t        count = 6 * (rows - 4);
    std::vector<int32_t> node;

    for (int32_t e = 0; e < count; e++) node.insert(node.end(), {e / 6, e / 6 + 1, e / 6 + 2, e / 6 + 3 + e % 2});
    part.set = {count, OnDevice(device, node),
                OnDevice(device, std::vector<double>((count + ELEMENT_TILE) * ELEMENT_VALUES(kind, 3, 1), 1)), nullptr,
                false};
    part.nodes.owned = rows;
    sizes = {double(rows), 0, double(count), 1, 1, false, kind, 3, 0};
  }

  const char *Create(Device *device, Operator **op) const
  {
    const ElementArrays arrays = {PRECISION_SINGLE, part.nodes.owned, part.nodes.owned, 3, 1, 1, 1, &kind, &part, 0};
    const ElementPiece  piece = {0, 0, 0, part.set.count, part.set.tiles, 1, nullptr};

    if (const char *error = backend.operators->create_elements(device, &arrays, op)) return error;
    return backend.operators->fill_elements(device, *op, &piece);
  }
};

using Strip = StripOf<LAW_ISOTROPIC, 1>;

/* The Galerkin product of a Bidiagonal with the identity. It has the form of an operator's source, but makes none. */
struct Product {
  GalerkinJob job = {};

  explicit Product(Device *device, int32_t rows = 100)
  {
    std::vector<int32_t> index(rows + 1);

    for (int32_t i = 0; i <= rows; i++) index[i] = i;
    job.a = Bidiagonal<3>(device, rows).part.rows;
    job.c = Bidiagonal<3>(device, rows).part.rows;
    job.columns = rows + 1;
    job.p = job.a;
    job.p.blocks = rows;
    job.p.start = job.p.column = OnDevice(device, index);
    job.r = job.ghost = job.p;
    job.ghost.rows = job.ghost.blocks = 1;
    job.ghost.column += rows;
  }

  const char *Create(Device *device, Operator **) const
  {
    return backend.setup->galerkin(device, &job);
  }
};

/* Two counts come back, each with a wait. The third wait is the test's own. */
void CountProduct()
{
  Device                *device = Open();
  const Product          product(device);
  const double           used = UsedBytes(device);
  const EmulatedCounters before = *CofemEmulatedCounters(), &now = *CofemEmulatedCounters();

  OK(product.Create(device, nullptr) || backend.device->wait(device));
  EXPECT(now.bytes_to_device == before.bytes_to_device && now.bytes_to_host == before.bytes_to_host + 16);
  EXPECT(now.waits == before.waits + 3 && UsedBytes(device) == used);
  EXPECT(now.pageable_copies == before.pageable_copies);
  OK(backend.device->close(device));
}

void ListDevices()
{
  int        count = -1;
  DeviceInfo second, shifted;

  setenv("COFEM_EMULATED_DEVICES", "0", 1);
  EXPECT(backend.device->count(&count) && count == 0);
  setenv("COFEM_EMULATED_DEVICES", "2", 1);
  setenv("COFEM_EMULATED_MEMORY", "12345", 1);
  EXPECT(!backend.device->count(&count) && count == 2);
  EXPECT(backend.device->describe(2, &second) && !backend.device->describe(1, &second) && second.memory == 12345);
  EXPECT(!backend.device->describe(0, &shifted) && std::memcmp(second.uuid, shifted.uuid, sizeof second.uuid) != 0);
  setenv("COFEM_EMULATED_FIRST_UUID", "1", 1);
  EXPECT(!backend.device->describe(0, &shifted) && std::memcmp(second.uuid, shifted.uuid, sizeof second.uuid) == 0);
  EXPECT(CofemEmulatedCounters()->contexts == 1); /* that of the rule's own stream */
}

void UseSecondDevice()
{
  int       current = -1;
  Operator *op;

  setenv("COFEM_EMULATED_DEVICES", "2", 1);
  Device *device = Open(1);
  OK(cudaSetDevice(0));
  OK(Bidiagonal<3>(device).Create(device, &op) || Bidiagonal<4>(device).Create(device, &op) ||
     Strip(device).Create(device, &op));
  EXPECT(!cudaGetDevice(&current) && current == 0);
  OK(backend.device->close(device));
}

/* Otherwise an application's first call of CUDA would land on our device. */
void LeaveNoContext()
{
  void *set = nullptr;
  int   current = -1;

  setenv("COFEM_EMULATED_DEVICES", "2", 1);
  OK(cudaGetDriverEntryPointByVersion("cuCtxSetCurrent", &set, 12000, cudaEnableDefault, nullptr));
  OK(reinterpret_cast<CUresult (*)(CUcontext)>(set)(nullptr));
  OK(backend.device->close(Open(1)));
  EXPECT(!cudaGetDevice(&current) && current == 0);
}

/* Each allocation in turn is the one that fails. It leaves nothing behind, and the device goes on working. */
template <typename Source>
void RunOutOfMemory()
{
  Device      *device = Open();
  const Source source(device);
  const double before = UsedBytes(device);
  Operator    *op;

  for (int k = 1;; k++) {
    setenv("COFEM_EMULATED_FAILING_ALLOCATION", std::to_string(CofemEmulatedCounters()->allocations + k).c_str(), 1);
    const char *error = source.Create(device, &op);
    if (!error && k > 1) break;
    EXPECT(error && std::string(error).find(DEVICE_OUT_OF_MEMORY) == 0 && UsedBytes(device) == before);
    OK(backend.device->wait(device));
  }
  OK(backend.device->close(device));
}

/* The peak memory of a creation stays below the estimate, and is not far below it. Only counts and tables cross the
 * bus. */
template <typename Source>
void CountCreation()
{
  Device                *device = Open();
  const Source           source(device, 20000);
  const double           used = UsedBytes(device);
  const EmulatedCounters before = *CofemEmulatedCounters(), &now = *CofemEmulatedCounters();
  double                 needed;
  Operator              *op;

  OK(backend.operators->estimate_memory(device, PRECISION_SINGLE, 1, &source.sizes, 0, &needed));
  OK(source.Create(device, &op) || backend.device->wait(device));
  EXPECT(now.peak_bytes <= used + needed && now.peak_bytes > used + needed / 2);
  EXPECT(now.bytes_to_device + now.bytes_to_host < before.bytes_to_device + before.bytes_to_host + 300);
  EXPECT(now.pageable_copies == before.pageable_copies);
  OK(backend.device->close(device));
}

/* Apart from the rows at either end, each must have the same sum. */
template <typename Source>
void ExpectRowSums(int32_t rows, float sum)
{
  Device            *device = Open();
  const Source       source(device, rows);
  const int          size = source.sizes.height;
  std::vector<float> y((rows + 1) * size, 1);
  const Update       update = {OnDevice(device, y), OnDevice(device, y), nullptr, nullptr, 0, 0, -1, 0, 0, 0, 0};
  Operator          *op;

  OK(source.Create(device, &op) || backend.operators->apply(device, op, APPLY_WHOLE, &update) ||
     backend.device->download(device, y.data(), update.y, y.size() * sizeof(float)) || backend.device->close(device));
  for (int k = 4 * size; k < (rows - 4) * size; k++) EXPECT(y[k] == sum);
}

/* Each operator takes 515 thread blocks, which do not fill two layers of a grid. */
void ApplyInLayers()
{
  ExpectRowSums<Bidiagonal<1>>(514 * 128, 2);
  ExpectRowSums<Strip>(21950, 24 * 108);
}

void DoWithoutCusparse()
{
  setenv("COFEM_EMULATED_DRIVER_ONLY", "1", 1);
  ExpectRowSums<Bidiagonal<5>>(100, 10);
}

void RefuseMisuse()
{
  Device             *device = Open();
  const Bidiagonal<3> matrix(device);
  const ElementPiece  elements = {};
  Operator           *op;

  OK(matrix.Create(device, &op));
  for (const MatrixPiece &piece : {MatrixPiece{1, matrix.part, 0, 1, 1}, MatrixPiece{0, matrix.part, 1, 3, 1}})
    EXPECT(backend.operators->fill_matrix(device, op, &piece));
  EXPECT(backend.operators->fill_elements(device, op, &elements));
  OK(backend.operators->destroy(device, op));
  EXPECT(backend.operators->destroy(device, op));
  OK(backend.device->close(device));
}

void FailInKernel()
{
  Device *device = Open();
  Update  update = {};

  setenv("COFEM_EMULATED_FAILING_KERNEL", "2", 1);
  OK(backend.device->allocate(device, sizeof(float), &update.y));
  OK(backend.operators->update(device, PRECISION_SINGLE, 1, 1, &update));
  OK(backend.device->wait(device));
  OK(backend.operators->update(device, PRECISION_SINGLE, 1, 1, &update));
  EXPECT(backend.device->wait(device) && backend.device->close(device));
  std::_Exit(EXIT_SUCCESS); /* a broken device frees nothing, so skip the leak report */
}

/* Released memory is free at once, and costs a wait only where there are no pools. */
template <bool pools>
void ReleaseAndTrim()
{
  setenv("COFEM_EMULATED_POOLS", pools ? "1" : "0", 1);
  setenv("COFEM_EMULATED_MEMORY", "1000", 1);
  Device         *device = Open();
  void           *memory;
  DeviceMemoryUse room;
  size_t          free, total;

  for (int round = 0; round < 3; round++)
    OK(backend.device->allocate(device, 600, &memory) || backend.device->clear(device, memory, 600) ||
       backend.device->release(device, memory));
  EXPECT(CofemEmulatedCounters()->waits == (pools ? 0 : 3));
  EXPECT(!backend.device->memory_use(device, &room) && room.used == 0 && room.free == 1000);
  EXPECT(!backend.device->trim(device) && !cudaMemGetInfo(&free, &total) && free == 1000);
  OK(backend.device->close(device));
}

void CloseRingAfterFailure()
{
  Device *device = Open();
  void   *memory = std::aligned_alloc(1 << 16, 1 << 16);
  Update  update = {};
  Ring    ring;

  setenv("COFEM_EMULATED_FAILING_KERNEL", "1", 1);
  setenv("COFEM_EMULATED_FAILING_PIN", "1", 1);
  OK(backend.device->allocate(device, 4, &update.y) || RingOpen(backend.device, device, memory, 1, 1 << 16, &ring));
  OK(backend.operators->update(device, PRECISION_SINGLE, 1, 1, &update) || RingDownload(&ring, 0, update.y, 4));
  EXPECT(ring.staged && std::strstr(RingClose(&ring), "a kernel failed") && !RingClose(&ring));
  EXPECT(RingOpen(backend.device, device, memory, 1, 1 << 16, &ring) && !RingClose(&ring));
  EXPECT(backend.device->close(device));
  std::_Exit(EXIT_SUCCESS);
}

void CloseWhileRecording()
{
  Device *device = Open();
  void   *memory;

  OK(backend.device->allocate(device, 4, &memory));
  OK(backend.device->begin_recording(device));
  OK(backend.device->close(device));
}

template <int size>
void CountReplay()
{
  Device                    *device = Open();
  Operator                  *op;
  Recording                 *recording;
  alignas(4096) static float host[3 * size];
  void                      *x, *y;

  OK(Bidiagonal<size>(device).Create(device, &op));
  OK(backend.device->pin(device, host, sizeof host) || backend.device->allocate(device, sizeof host, &x) ||
     backend.device->allocate(device, sizeof host, &y));
  const Update update = {y, x, nullptr, nullptr, 0, 0, 1, 0, 0, 0, 0};
  OK(backend.device->begin_recording(device) || backend.device->upload(device, x, host, sizeof host) ||
     backend.operators->apply(device, op, APPLY_WHOLE, &update) ||
     backend.device->download(device, host, y, sizeof(float)) || backend.device->end_recording(device, &recording) ||
     backend.device->wait(device));

  const EmulatedCounters before = *CofemEmulatedCounters(), &now = *CofemEmulatedCounters();
  OK(backend.device->replay(device, recording) || backend.device->replay(device, recording) ||
     backend.device->wait(device));
  EXPECT(now.bytes_to_device == before.bytes_to_device + 2 * sizeof host);
  EXPECT(now.bytes_to_host == before.bytes_to_host + 2 * sizeof(float));
  EXPECT(now.graph_launches == before.graph_launches + 2 && now.kernels > before.kernels);
  EXPECT(now.waits == before.waits + 1 && now.allocations == before.allocations);
  EXPECT(now.pageable_copies == before.pageable_copies);
  OK(backend.device->close(device));
}

const Rule rules[] = {
    {"devices follow the environment", nullptr, ListDevices},
    {"a device works whichever is current, and leaves that so", nullptr, UseSecondDevice},
    {"a thread that had no context is left with none", nullptr, LeaveNoContext},
    {"too little memory for a block matrix", nullptr, RunOutOfMemory<Bidiagonal<3>>},
    {"too little memory for a matrix of cuSPARSE's", nullptr, RunOutOfMemory<Bidiagonal<4>>},
    {"too little memory for elements", nullptr, RunOutOfMemory<Strip>},
    {"too little memory for a Galerkin product", nullptr, RunOutOfMemory<Product>},
    {"a Galerkin product stays on the device", nullptr, CountProduct},
    {"a scalar matrix takes the estimated memory", nullptr, CountCreation<Bidiagonal<1>>},
    {"a block matrix takes the estimated memory", nullptr, CountCreation<Bidiagonal<3>>},
    {"a matrix of cuSPARSE's takes the estimated memory", nullptr, CountCreation<Bidiagonal<4>>},
    {"elements take the estimated memory", nullptr, CountCreation<Strip>},
    {"elements with a tensor at each point take the estimated memory", nullptr,
     CountCreation<StripOf<LAW_ANISOTROPIC, 4>>},
    {"masses take the estimated memory", nullptr, CountCreation<StripOf<LAW_MASS, 1>>},
    {"large operators are applied whole", nullptr, ApplyInLayers},
    {"any block size works with the driver alone", nullptr, DoWithoutCusparse},
    {"wrong pieces and operators are refused", nullptr, RefuseMisuse},
    {"a failed kernel is reported at the wait", nullptr, FailInKernel},
    {"a release needs no wait", nullptr, ReleaseAndTrim<true>},
    {"memory works without pools", nullptr, ReleaseAndTrim<false>},
    {"a ring closes on a device that has failed", nullptr, CloseRingAfterFailure},
    {"a device may be closed while it records", nullptr, CloseWhileRecording},
    {"a block matrix replays with no hidden traffic", nullptr, CountReplay<3>},
    {"a matrix of cuSPARSE's replays with no hidden traffic", nullptr, CountReplay<4>},
};
} // namespace
