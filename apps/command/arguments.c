#include "command/arguments.h"

#include "base/digest.h"
#include "base/refuse.h"

#include <ctype.h>

const char usage[] =
    "usage: cofem solve MODEL [options] [PETSc options]\n"
    "       cofem render RESULT.vtu [options]\n"
    "       cofem devices\n"
    "       cofem --help | --version\n"
    "\n"
    "solve reads MODEL, a YAML case file or an .inp deck, and writes the summary STEM.json and the fields\n"
    "STEM.vtu, or STEM.pvd for several steps. A deck also gives STEM.frd and STEM.dat.\n"
    "devices lists the devices that each rank sees. Start either with mpiexec for several ranks.\n"
    "cofem-ccx takes the place of CalculiX in a pre-processor.\n"
    "render draws a result into a PNG file; cofem render --help lists its options.\n"
    "\n"
    "  --output DIR   folder for the results, created if need be (default: the current one)\n"
    "  --fields F     all (default), or none for no .vtu, .pvd and .frd files\n"
    "  --backend B    cpu (default), cuda, auto, or the path of a module\n"
    "  --method M     multigrid, scarc, schur or direct (default: multigrid, then direct if that is slow)\n"
    "  --refine N     halve the cells N times (default: 0)\n"
    "  --rtol R       relative residual to reach (default: 1e-8)\n"
    "  --resume FILE  go on from the checkpoint of a wind run\n"
    "\n"
    "Options with one dash go to PETSc; add -help to a solve to list them.\n"
    "Exit status: 0 solved, 2 the input or the call is at fault, 1 anything else.\n";

static bool IsAllOrNone(const char *text)
{
  return strcmp(text, "all") == 0 || strcmp(text, "none") == 0;
}

static bool IsRefinement(const char *text)
{
  return strlen(text) == 1 && isdigit((unsigned char)text[0]);
}

static bool IsTolerance(const char *text)
{
  char        *end;
  const double value = strtod(text, &end);

  return !*end && value > 0 && value < 1;
}

static const struct {
  const char *name;
  const char *petsc_name; /* the PETSc option that it sets, or NULL */
  bool (*valid)(const char *text);
  const char *expected;
} options[OPTIONS] = {
    [OPTION_OUTPUT] = {"--output", NULL, NULL, NULL},
    [OPTION_FIELDS] = {"--fields", NULL, IsAllOrNone, "all or none"},
    [OPTION_BACKEND] = {"--backend", "-cofem_backend", NULL, NULL},
    [OPTION_METHOD] = {"--method", "-cofem_method", NULL, NULL},
    [OPTION_REFINE] = {"--refine", NULL, IsRefinement, "a whole number from 0 to 9"},
    [OPTION_RTOL] = {"--rtol", "-ksp_rtol", IsTolerance, "a number between 0 and 1, such as 1e-8"},
    [OPTION_RESUME] = {"--resume", NULL, NULL, NULL},
};

static const struct {
  const char *name;
  Command     command;
} commands[] = {{"solve", COMMAND_SOLVE}, {"ccx", COMMAND_SOLVE}, {"devices", COMMAND_DEVICES},  {"help", COMMAND_HELP},
                {"--help", COMMAND_HELP}, {"-h", COMMAND_HELP},   {"--version", COMMAND_VERSION}};

/* Keeps the first fault. */
PETSC_ATTRIBUTE_FORMAT(2, 3) static void Fault(Arguments *arguments, const char *format, ...)
{
  va_list values;

  if (arguments->fault[0]) return;
  va_start(values, format);
  vsnprintf(arguments->fault, sizeof arguments->fault, format, values);
  va_end(values);
}

static Command CommandNamed(const char *word)
{
  for (size_t c = 0; c < PETSC_STATIC_ARRAY_LENGTH(commands); c++)
    if (strcmp(word, commands[c].name) == 0) return commands[c].command;
  return COMMAND_NONE;
}

/* The option that a word names, whatever its dashes and its "=value"; or OPTIONS if it is none of ours. */
static Option OptionNamed(const char *word)
{
  const char  *name = word + strspn(word, "-");
  const size_t length = strcspn(name, "=");
  Option       o = 0;

  while (o < OPTIONS && (strlen(options[o].name + 2) != length || strncmp(options[o].name + 2, name, length) != 0)) o++;
  return o;
}

/* A negative number is a value. */
static bool IsOption(const char *word)
{
  return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

/* These return the number of words that they took. `next` is NULL unless a value follows. */

static int TakeOption(Arguments *arguments, const char *word, const char *next)
{
  const Option o = OptionNamed(word);
  const char  *equals = strchr(word, '='), *value = equals ? equals + 1 : next;

  if (o == OPTIONS) Fault(arguments, "unknown option %s; see cofem --help", word);
  else if (word[1] != '-') Fault(arguments, "write %s with two dashes", options[o].name);
  else if (!value || !value[0]) Fault(arguments, "%s needs a value", options[o].name);
  else if (options[o].valid && !options[o].valid(value))
    Fault(arguments, "%s must be %s, not '%s'", options[o].name, options[o].expected, value);
  else arguments->option[o] = value;
  return next && !equals ? 2 : 1;
}

static int TakePetscOption(Arguments *arguments, char *word, char *next)
{
  arguments->petsc_words[arguments->petsc_count++] = word;
  if (next) arguments->petsc_words[arguments->petsc_count++] = next;
  return next ? 2 : 1;
}

static int TakeOperand(Arguments *arguments, const char *word)
{
  if (arguments->command == COMMAND_SOLVE && !arguments->model) arguments->model = word;
  else if (arguments->command != COMMAND_NONE) Fault(arguments, "unexpected argument '%s'; see cofem --help", word);
  else if (CommandNamed(word) != COMMAND_NONE) {
    arguments->command = CommandNamed(word);
    arguments->as_calculix = strcmp(word, "ccx") == 0;
  } else if (strcmp(word, "render") == 0) Fault(arguments, "render must come before its options");
  else Fault(arguments, "unknown command '%s'; the commands are solve, render and devices", word);
  return 1;
}

void ArgumentsParse(int count, char **words, Arguments *arguments)
{
  *arguments = (Arguments){.petsc_count = 1, .petsc_words = words};
  if (count > 1 && strcmp(words[1], "render") == 0) {
    arguments->command = COMMAND_RENDER;
    return;
  }
  for (int i = 1; i < count;) {
    char *word = words[i], *next = i + 1 < count && !IsOption(words[i + 1]) ? words[i + 1] : NULL;

    if (!IsOption(word)) i += TakeOperand(arguments, word);
    else if (CommandNamed(word) != COMMAND_NONE) {
      arguments->command = CommandNamed(word);
      return;
    } else if (word[1] == '-' || OptionNamed(word) != OPTIONS) i += TakeOption(arguments, word, next);
    else i += TakePetscOption(arguments, word, next);
  }
  if (arguments->command == COMMAND_NONE)
    Fault(arguments, "give a command, solve, render or devices; see cofem --help");
  if (arguments->command == COMMAND_SOLVE && !arguments->model)
    Fault(arguments, "solve needs a MODEL, before any PETSc options; see cofem --help");
  /* In `solve -log_view case.yaml`, PETSc would write its log over the case file. */
  if (arguments->fault[0]) arguments->petsc_count = 1;
  words[arguments->petsc_count] = NULL;
}

static bool MayDiffer(const char *word)
{
  static const char *const starts[] = {
      "--backend", "-cofem_backend", "-cofem_weights", "-cofem_ranks_per_device", /* each rank has its own */
      "--output",  "-pc_cofem_",                                                  /* only rank 0's are used */
      "-info",     "-fp_trap",       "-on_error_",     "-start_in_debugger"};

  for (size_t s = 0; s < PETSC_STATIC_ARRAY_LENGTH(starts); s++)
    if (strncmp(word, starts[s], strlen(starts[s])) == 0) return true;
  return false;
}

/* PETSc would hang if, for example, only some ranks had -log_view. The order of the options does not matter. */
void ArgumentsCompareRanks(Arguments *arguments)
{
  const char *slash = arguments->model ? strrchr(arguments->model, '/')
                                       : NULL; /* the folder may differ, as only rank 0 opens the model */
  uint64_t    digest = DigestAddText(arguments->command, slash ? slash + 1 : arguments->model), range[2];
  bool        faulty = arguments->fault[0];

  for (Option o = 0; o < OPTIONS; o++)
    if (!MayDiffer(options[o].name)) digest += DigestAddText(o, arguments->option[o]);
  for (char **word = arguments->petsc_words + 1; *word; word++)
    if (IsOption(*word) && !MayDiffer(*word))
      digest += DigestAddText(DigestAddText(0, *word), word[1] && !IsOption(word[1]) ? word[1] : NULL);
  range[0] = digest;
  range[1] = ~digest;
  MPI_Allreduce(MPI_IN_PLACE, range, 2, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &faulty, 1, MPI_C_BOOL, MPI_LOR, MPI_COMM_WORLD);
  if (!faulty && range[0] == ~range[1]) return;
  if (!faulty)
    Fault(arguments, "the ranks were given different arguments; only --backend, -cofem_weights and "
                     "-cofem_ranks_per_device may differ");
  arguments->petsc_count = 1;
  arguments->petsc_words[1] = NULL;
}

PetscErrorCode ArgumentsApply(const Arguments *arguments)
{
  PetscFunctionBegin;
  PetscCall(RefuseIfAny(arguments->fault[0], NOWHERE, "%s", arguments->fault));
  for (Option o = 0; o < OPTIONS; o++)
    if (arguments->option[o] && options[o].petsc_name)
      PetscCall(PetscOptionsSetValue(NULL, options[o].petsc_name, arguments->option[o]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
