#include "base/input_file.h"

#include <errno.h>
#include <iconv.h>
#include <sys/stat.h>

PetscErrorCode InputFilePath(Pool *pool, const char *beside, const char *name, const char **path)
{
  const char *slash = strrchr(beside, '/');

  return PoolPrint(pool, path, "%.*s%s", slash && name[0] != '/' ? (int)(slash + 1 - beside) : 0, beside, name);
}

const char *InputFileRead(Pool *pool, const char *path, size_t limit, InputFile *file)
{
  static char too_large[64];
  struct stat status;

  if (stat(path, &status) != 0) return strerror(errno);
  if (!S_ISREG(status.st_mode)) return "it is not a plain file";
  snprintf(too_large, sizeof too_large, "it is larger than the limit of %zu MiB", limit >> 20);
  if ((size_t)status.st_size > limit) return too_large;
  if (PoolArray(pool, status.st_size + 1, &file->bytes)) return strerror(ENOMEM);
  FILE *stream = fopen(path, "rb");

  if (!stream) return strerror(errno);
  file->size = fread(file->bytes, 1, status.st_size, stream);
  const int error = ferror(stream) ? errno : 0;

  fclose(stream);
  return error ? strerror(error) : NULL;
}

const char *InputFileDecode(Pool *pool, InputFile *file)
{
  if (strncmp(file->bytes, "\xFF\xFE", 2) == 0 || strncmp(file->bytes, "\xFE\xFF", 2) == 0) {
    size_t room = 2 * file->size;
    char  *text;

    if (PoolArray(pool, room + 1, &text)) return strerror(ENOMEM);
    char      *end = text;
    iconv_t    converter = iconv_open("UTF-8", "UTF-16");
    const bool failed = iconv(converter, &file->bytes, &file->size, &end, &room) == (size_t)-1;

    iconv_close(converter);
    if (failed) return "its UTF-16 is damaged";
    *file = (InputFile){text, (size_t)(end - text)};
  }
  if (strncmp(file->bytes, "\xEF\xBB\xBF", 3) == 0) *file = (InputFile){file->bytes + 3, file->size - 3};
  return strlen(file->bytes) < file->size ? "it is not text, or is cut short" : NULL;
}
