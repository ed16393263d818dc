/* The table of the library's material laws. */
#include "solid/tensors.h"

static const CofemMaterialLaw laws[] = {
    {"elastic", LawElastic, 0, true},
    {"anisotropic", LawAnisotropic, 0, true},
    {"plastic", LawPlastic, PLASTIC_STATES, false},
    {"ramberg-osgood", LawRambergOsgood, 0, false},
    {"polynomial", LawPolynomial, 0, false},
    {"ogden", LawOgden, 0, false},
    {"foam", LawFoam, 0, false},
};

const CofemMaterialLaw *CofemMaterialLawFind(const char *name)
{
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(laws); k++)
    if (strcmp(laws[k].name, name) == 0) return &laws[k];
  return NULL;
}
