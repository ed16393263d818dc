#include "model/amplitude.h"

int AmplitudePointAfter(const Amplitude *amplitude, double time)
{
  int low = 0, high = amplitude->points;

  while (low < high) {
    const int middle = low + (high - low) / 2;

    if (amplitude->at[middle][0] <= time - amplitude->delay) low = middle + 1;
    else high = middle;
  }
  return low;
}

double AmplitudeOfTable(const Amplitude *amplitude, double time)
{
  const double(*at)[2] = amplitude->at;
  const int high = AmplitudePointAfter(amplitude, time), low = high - 1;

  if (high == 0 || high == amplitude->points) return at[PetscMax(low, 0)][1];
  double t = (time - amplitude->delay - at[low][0]) / (at[high][0] - at[low][0]);

  if (amplitude->smooth) t = t * t * t * (10 - 15 * t + 6 * t * t);
  return at[low][1] + t * (at[high][1] - at[low][1]);
}
