/* What the groups of checks share: the device under test, arrays on both sides of the bus, and the verdict. */
#ifndef CONFORMANCE_SUITE_H
#define CONFORMANCE_SUITE_H

#include <stdbool.h>

#include "backend/backend.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { MAX_LOANS = 128 };

typedef struct {
  void  *memory;
  size_t bytes;
  bool   on_device;
} Loan;

typedef struct {
  const Backend *backend;
  Device        *device;
  Precision      precision;
  size_t         real, stored; /* bytes of one value */
  char          *pinned;       /* handed out front to back, and reused after NameCase */
  size_t         pinned_used;
  Loan           loan[MAX_LOANS];
  int            loans;
  char           name[200]; /* of the case under way */
} Suite;

/* Floats or doubles, in pinned host memory and on the device. */
typedef struct {
  size_t count, size;
  char  *host, *device;
} Array;

/* An fp64 result, and the sum of the absolute values of its terms, which bounds the rounding error. */
typedef struct {
  double value, magnitude;
} Sum;

/* verdict.c */
void Fail(const Suite *suite, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool Succeeded(const Suite *suite, const char *call, const char *error);
bool IsClose(double actual, Sum expected, size_t size);
void StopAtFirstFailure(void);
int  ReportVerdict(const char *backend);

#define CALL(suite, function, ...) Succeeded(suite, #function, (suite)->backend->function((suite)->device, __VA_ARGS__))

/* suite.c */
bool  OpenSuite(Suite *suite, const Backend *backend, Precision precision);
void  CloseSuite(Suite *suite);
void  NameCase(Suite *suite, const char *format, ...) __attribute__((format(printf, 2, 3)));
void  Wait(Suite *suite);
void *Allocate(size_t count, size_t size);
void *AllocatePinned(Suite *suite, size_t bytes);
/* A copy to hand to the back end, on the host or in device memory. RecallLoans overwrites and frees all such copies,
 * so that a late read shows. */
void *Lend(Suite *suite, const void *values, size_t bytes);
void *LendOnDevice(Suite *suite, const void *values, size_t bytes);
void  RecallLoans(Suite *suite);

/* arrays.c */
int32_t RandomBelow(int32_t limit);
double  RandomValue(void);
/* Random values that the precision stores exactly. The caller frees them. */
double *RandomStored(const Suite *suite, size_t count);
Array   CreateArray(Suite *suite, size_t count, size_t size);
void    ReleaseArray(Suite *suite, Array *array);
double  Get(const Array *array, size_t i);
void    Set(Array *array, size_t i, double value);
void    Randomize(Array *array);
void    FillWithNan(Array *array);
void    Upload(Suite *suite, const Array *array);
void    Download(Suite *suite, Array *array);

/* The groups. */
void CheckMemory(Suite *suite);
void CheckStreams(Suite *suite);
void CheckVectors(Suite *suite);
void CheckMatrices(Suite *suite);
void CheckElements(Suite *suite);
void CheckDense(Suite *suite);
void CheckBlas(Suite *suite);
void CheckLattice(Suite *suite);
void CheckRecordings(Suite *suite);
void CheckSetUp(Suite *suite);

#endif
