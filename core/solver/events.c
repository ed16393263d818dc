#include "solver/events.h"

static const char *const names[EVENT_COUNT] = {"CofemLevels", "CofemAggregate", "CofemPlace", "CofemCalibrate",
                                               "CofemCycle",  "CofemAnalyse",   "CofemFactor"};

static PetscLogEvent events[EVENT_COUNT];
static bool          registered;

static PetscErrorCode Forget(void)
{
  registered = false;
  return PETSC_SUCCESS;
}

PetscErrorCode EventBegin(Event event)
{
  PetscFunctionBegin;
  if (!registered) {
    PetscCall(PCInitializePackage());
    for (int k = 0; k < EVENT_COUNT; k++) PetscCall(PetscLogEventRegister(names[k], PC_CLASSID, &events[k]));
    PetscCall(PetscRegisterFinalize(Forget));
    registered = true;
  }
  PetscCall(PetscLogEventBegin(events[event], 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EventEnd(Event event)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventEnd(events[event], 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
