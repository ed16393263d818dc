/* The key `materials` of a case file. */
#ifndef APPS_CASE_MATERIALS_H
#define APPS_CASE_MATERIALS_H

#include "model/keys.h"

EntryReader ReadMaterials; /* Model, which has its steps */

#endif
