#include "results/json.h"

#include <math.h>

json_t *JsonWith(json_t *object, const char *key, json_t *value)
{
  if (json_object_set_new(object, key, value) == 0) return object;
  json_decref(object);
  return NULL;
}

json_t *JsonNumbers(int count, const double *values)
{
  if (count == 1) return json_real(values[0]);
  json_t *list = json_array();
  int     failed = 0;

  for (int i = 0; i < count; i++) failed |= json_array_append_new(list, json_real(values[i]));
  if (!failed) return list;
  json_decref(list);
  return NULL;
}

json_t *JsonListWithGaps(int count, const double *values)
{
  json_t *list = json_array();
  int     failed = 0;

  for (int i = 0; i < count; i++)
    failed |= json_array_append_new(list, isnan(values[i]) ? json_null() : json_real(values[i]));
  if (!failed) return list;
  json_decref(list);
  return NULL;
}
