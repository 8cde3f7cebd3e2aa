/* The top layer: the network, as one operator after another. */
#ifndef NETWORK_H
#define NETWORK_H

#include <stddef.h>
#include <stdint.h>

/* Where one sample's converted inputs go, and where its outputs appear. */
int8_t *network_inputs(size_t sample);
const int8_t *network_outputs(size_t sample);

/* Runs the first 1 to SYSTOLIC_BATCH samples. */
void network_run(size_t samples);

#endif
