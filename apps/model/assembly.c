#include "model/assembly.h"

#include "model/axes.h"

static void PointMotions(const double x[3], const double direction[3], bool turns, double motion[RIGID_MOTIONS])
{
  for (int d = 0; d < 3; d++) motion[d] = direction[d], motion[3 + d] = 0;
  if (turns) Cross(x, direction, motion + 3);
}

void NodeMotions(const double x[3], int components, int component, double motion[RIGID_MOTIONS])
{
  PointMotions((double[3]){x[0], x[1], components == 3 ? x[2] : 0},
               (double[3]){component == 0, component == 1, component == 2}, components > 1, motion);
}

void ExtraNodeMotions(const ExtraNode *node, int components, int component, double motion[RIGID_MOTIONS])
{
  memset(motion, 0, RIGID_MOTIONS * sizeof *motion);
  if (node->kind == EXTRA_INNER) return;
  if (components == 1) motion[0] = 1;
  else if (node->kind == EXTRA_POINT)
    PointMotions((double[3]){node->x[0], node->x[1], components == 3 ? node->x[2] : 0}, node->axes[component], true,
                 motion);
  else if (components == 3 || component == 0)
    memcpy(motion + 3, node->axes[components == 3 ? component : 2], sizeof *node->axes);
}
