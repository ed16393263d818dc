/* The module's one exported symbol. */
#include "dense/dense.cuh"
#include "lattice/lattice.cuh"
#include "operators/operators.cuh"
#include "setup/setup.cuh"

#ifndef COFEM_BACKEND_NAME
#define COFEM_BACKEND_NAME "cuda"
#endif

extern "C" __attribute__((visibility("default"))) const Backend *CofemBackendEntry()
{
  static const Backend backend = {BACKEND_VERSION,  COFEM_BACKEND_NAME, CudaDeviceTable(), CudaOperatorTable(),
                                  CudaDenseTable(), CudaSetUpTable(),   CudaLatticeTable()};
  return &backend;
}
