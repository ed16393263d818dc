/* The table of lattice.h. */
#pragma once

#include "device/device.cuh"

const LatticeTable *CudaLatticeTable();
