/* The measurements. Each adds its tables to the rig's results. */
#pragma once

#include "live/bench/rig.h"

/* Always first: it brings the clock up, and sets the rig's `cycles_per_ns`. */
void measure_clock(struct rig *rig);

void measure_arithmetic(struct rig *rig);
void measure_memory(struct rig *rig);
void measure_strides(struct rig *rig);
void measure_atomics(struct rig *rig);
void measure_launches(struct rig *rig);
void measure_copies(struct rig *rig);
void measure_scheduler(struct rig *rig);

bool suite_is_wanted(const struct rig *rig, void (*measure)(struct rig *rig));
