/* What the machine gives a job of these ranks when all of them work at once: memory bandwidth, and the latency and
 * bandwidth of MPI. It prints one JSON object, in bytes and seconds. The argument is the memory to use on each rank. */
#include <math.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { MESSAGE_BYTES = 1 << 17, BATCHES = 5, MOST_REPEATS = 1 << 20 };

/* Many time slices, so that ranks which share a core cannot each have it to themselves. */
static const double BATCH_SECONDS = 0.04;

typedef struct {
  size_t  count;
  double *a, *b, *c;
  char   *sent, *received;
  int     to, from;
} Work;

static void Triad(const Work *work)
{
  for (size_t i = 0; i < work->count; i++) work->a[i] = work->b[i] + 3 * work->c[i];
}

static void Exchange(const Work *work, int bytes)
{
  MPI_Sendrecv(work->sent, bytes, MPI_BYTE, work->to, 0, work->received, bytes, MPI_BYTE, work->from, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

static void ExchangeShort(const Work *work)
{
  Exchange(work, sizeof(double));
}

static void ExchangeLong(const Work *work)
{
  Exchange(work, MESSAGE_BYTES);
}

static void Reduce(const Work *work)
{
  MPI_Allreduce(work->b, work->a, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* From the first rank's start to the last one's end. */
static double TimeBatch(void (*volatile step)(const Work *), const Work *work, int repeats)
{
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int k = 0; k < repeats; k++) step(work);
  MPI_Barrier(MPI_COMM_WORLD);
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

/* Of one step, in the best batch. */
static double Time(void (*step)(const Work *), const Work *work)
{
  double best = INFINITY;
  int    repeats = 1;

  while (repeats < MOST_REPEATS && TimeBatch(step, work, repeats) < BATCH_SECONDS / 2) repeats *= 2;
  for (int batch = 0; batch < BATCHES; batch++) best = fmin(best, TimeBatch(step, work, repeats));
  return best / repeats;
}

typedef struct {
  int nodes, ranks_per_node;
  int oversubscribed; /* some node has more ranks than processors that they may use */
} Layout;

static Layout FindLayout(void)
{
  MPI_Comm  node;
  cpu_set_t allowed;
  Layout    layout;
  int       position;

  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &position);
  MPI_Comm_size(node, &layout.ranks_per_node);
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    perror("benchmark-machine: sched_getaffinity");
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Allreduce(MPI_IN_PLACE, &allowed, sizeof allowed, MPI_BYTE, MPI_BOR, node);
  MPI_Comm_free(&node);
  layout.nodes = position == 0;
  layout.oversubscribed = layout.ranks_per_node > CPU_COUNT(&allowed);
  MPI_Allreduce(MPI_IN_PLACE, &layout.nodes, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &layout.ranks_per_node, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &layout.oversubscribed, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  return layout;
}

static void *Allocate(size_t count, size_t size)
{
  void *memory = calloc(count, size);

  if (memory) return memory;
  perror("benchmark-machine");
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

/* A rank's partners are half of the ranks away, and so on another node if there is one. */
static void Measure(double bytes, int rank, int ranks)
{
  const size_t count = (size_t)(bytes / (3 * sizeof(double))) + 1;
  double      *numbers = Allocate(3 * count, sizeof *numbers);
  char        *messages = Allocate(2, MESSAGE_BYTES);
  const Layout layout = FindLayout();
  const Work   work = {.count = count,
                       .a = numbers,
                       .b = numbers + count,
                       .c = numbers + 2 * count,
                       .sent = messages,
                       .received = messages + MESSAGE_BYTES,
                       .to = (rank + ranks / 2) % ranks,
                       .from = (rank + ranks - ranks / 2) % ranks};
  char         network[256] = "null";

  for (size_t i = 0; i < 3 * count; i++) numbers[i] = 1;
  for (size_t i = 0; i < MESSAGE_BYTES; i++) messages[i] = 1;
  const double bandwidth = 3 * sizeof(double) * (double)count / Time(Triad, &work);
  if (ranks > 1) {
    const double latency = Time(ExchangeShort, &work), whole = Time(ExchangeLong, &work);

    snprintf(network, sizeof network, "{\"latency\": %.4g, \"bandwidth\": %.4g, \"reduction\": %.4g}", latency,
             MESSAGE_BYTES / whole, Time(Reduce, &work));
  }
  if (rank == 0)
    printf("{\"ranks\": %d, \"nodes\": %d, \"ranks_per_node\": %d, \"oversubscribed\": %s, \"memory_bandwidth\": %.4g, "
           "\"network\": %s}\n",
           ranks, layout.nodes, layout.ranks_per_node, layout.oversubscribed ? "true" : "false", bandwidth, network);
  free(numbers);
  free(messages);
}

int main(int count, char **words)
{
  char *end = NULL;
  int   rank, ranks;

  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const double bytes = strtod(count == 2 ? words[1] : "", &end);
  const int    valid = bytes >= 1 && bytes <= 1e12 && !*end;

  if (valid) Measure(bytes, rank, ranks);
  else if (rank == 0) fputs("usage: benchmark-machine BYTES, of memory on each rank, such as 1e8\n", stderr);
  MPI_Finalize();
  return valid ? 0 : 2;
}
