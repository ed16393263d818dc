/* Builders of JSON values. Each returns NULL if a part of it could not be made. Jansson's setters then fail in turn. */
#ifndef APPS_JSON_H
#define APPS_JSON_H

#include <jansson.h>

/* It takes over the object and the value. */
json_t *JsonWith(json_t *object, const char *key, json_t *value);
/* A list, or the number itself if there is only one. */
json_t *JsonNumbers(int count, const double *values);
/* NaN becomes null. */
json_t *JsonListWithGaps(int count, const double *values);

#endif
