/* A device, and the module that drives it. Nothing here knows PETSc, MPI or multigrid.
 *
 * Every function of a table returns NULL, or a message that stays valid until the thread's next call. Work goes to the
 * device's current stream. It runs in order there, at any time up to the next wait for it. After a message that
 * begins with DEVICE_OUT_OF_MEMORY the device is still sound. */
#ifndef COFEM_DEVICE_H
#define COFEM_DEVICE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { BACKEND_VERSION = 10 };

#define DEVICE_OUT_OF_MEMORY "out of memory"

typedef struct Device       Device;
typedef struct DeviceStream DeviceStream;
typedef struct DeviceEvent  DeviceEvent;
typedef struct Recording    Recording;

typedef struct {
  char          name[256];
  unsigned char uuid[16]; /* equal on ranks that see the same GPU or MIG slice; all zero if it is not shared */
  size_t        memory;   /* bytes, or 0 for the host's */
  /* Nominal figures of a GPU, by which its work is estimated. They are zero for the host. */
  double bandwidth;     /* the memory's peak, in bytes per second */
  double fp32_per_fp64; /* the ratio of the two rates of arithmetic */
  double latency;       /* seconds that any kernel takes, however small */
  double startup;       /* seconds that a process takes to open its first device */
} DeviceInfo;

/* In bytes. */
typedef struct {
  double used; /* by this Device */
  double free; /* on the hardware, which other programs may use too, plus what this Device keeps for reuse */
} DeviceMemoryUse;

typedef struct {
  /* `count` and `describe` make no context. With no usable device, `count` gives zero and returns the reason. */
  const char *(*count)(int *devices);
  const char *(*describe)(int index, DeviceInfo *info);
  /* Makes the device's context, which takes long, so that a later `open` is quick. Any thread may call them. The
   * context ends with the last release, unless the process has used the device. NULL if there is nothing to make. */
  const char *(*retain_context)(int index);
  const char *(*release_context)(int index);
  const char *(*open)(int index, Device **device);
  /* Waits for all streams, and frees all that the device still has, whichever table made it. */
  const char *(*close)(Device *device);
  /* Frees as `close` does, but keeps the handle valid for a later `close`; every other call then fails. The module does
   * this by itself when the process exits. NULL if the device holds only host memory. */
  const char *(*shut_down)(Device *device);

  /* NULL if the device's memory is the host's. */
  const char *(*memory_use)(Device *device, DeviceMemoryUse *use);
  /* Device memory, of undefined content, that the host reaches only through upload and download. Allocations and
   * releases are ordered like work: earlier work on the current stream may still use released memory, and another
   * stream needs an event after the allocation and before the release. */
  const char *(*allocate)(Device *device, size_t bytes, void **memory);
  const char *(*release)(Device *device, void *memory);
  /* Released memory is kept for later allocations. This waits for all streams, and gives it back to other programs. */
  const char *(*trim)(Device *device);
  /* Page-locks host memory until `unpin` or `close`. Ranges start on a page and do not share one. Copies that are
   * recorded need it. Any host memory that a copy uses must be left alone, and pinned, until the copy is waited for. */
  const char *(*pin)(Device *device, void *host, size_t bytes);
  const char *(*unpin)(Device *device, void *host);
  const char *(*upload)(Device *device, void *memory, const void *host, size_t bytes);
  const char *(*download)(Device *device, void *host, const void *memory, size_t bytes);
  /* Fills device memory with zero bytes. */
  const char *(*clear)(Device *device, void *memory, size_t bytes);
  /* Waits for the current stream. */
  const char *(*wait)(Device *device);

  /* A device opens with one stream, which is current and is named by NULL. Only events order different streams. */
  const char *(*create_stream)(Device *device, DeviceStream **stream);
  /* Waits for the stream. If it was current, the device's first stream becomes current. */
  const char *(*destroy_stream)(Device *device, DeviceStream *stream);
  const char *(*use_stream)(Device *device, DeviceStream *stream);

  /* An event marks the work that the current stream had when it was last recorded; a new one marks none. */
  const char *(*create_event)(Device *device, DeviceEvent **event);
  /* A thread that waits for such an event leaves its core to others, and wakes a little later. NULL on the host. */
  const char *(*create_blocking_event)(Device *device, DeviceEvent **event);
  const char *(*destroy_event)(Device *device, DeviceEvent *event);
  const char *(*record_event)(Device *device, DeviceEvent *event);
  /* The host waits for the marked work. */
  const char *(*wait_for_event)(Device *device, DeviceEvent *event);
  /* The current stream's later work waits for what the event marks now. The host goes on. */
  const char *(*follow_event)(Device *device, DeviceEvent *event);

  /* A recording is a CUDA graph. Between begin_recording and end_recording, copies and the calls that their tables name
   * as recordable are captured and not run, and no other call is allowed. A back end that gains nothing from recordings
   * leaves all four functions NULL. */
  const char *(*begin_recording)(Device *device);
  const char *(*end_recording)(Device *device, Recording **recording);
  const char *(*replay)(Device *device, Recording *recording);
  const char *(*drop_recordings)(Device *device); /* waits, and frees them all */
} DeviceTable;

/* A back end is a few tables over one kind of device. core/backend defines all but the first. */
typedef struct {
  int                         version; /* BACKEND_VERSION */
  const char                 *name;
  const DeviceTable          *device;
  const struct OperatorTable *operators;
  const struct DenseTable    *dense;
  const struct SetUpTable    *setup;
  const struct LatticeTable  *lattice;
} Backend;

/* A module's one exported symbol. */
typedef const Backend *BackendEntry(void);
#define BACKEND_ENTRY "CofemBackendEntry"

#ifdef __cplusplus
}
#endif

#endif
